/* What the trace takes from a class's layout: the references that it follows, and a few fields. */
#pragma once

#include "heap/layouts.h"

/* Weak and phantom referents, and the collector's own links, are no part of a shape. */
struct followed_field {
	const struct klass *owner; /* the class that declares it */
	const char *name;
	uint32_t offset;
	enum strength strength;
	bool is_link; /* its type is its owner, as with a list's next or a tree's left */
	uint32_t user; /* for the caller; 0 at first */
};

/* Each offset is 0 where the class has no such field. */
struct shape {
	const struct class_layout *class;
	VEC(struct followed_field *) fields; /* inherited ones too */
	uint32_t java_thread_offset; /* of a Thread: the address of its JavaThread */
	struct {
		uint32_t cleaner; /* of a direct or mapped ByteBuffer */
		uint32_t next, task; /* of a Cleaner */
		uint32_t size; /* of the task that frees a buffer's memory */
		bool is_mapped;
	} buffer;
	size_t inherited;
};

/* All zeroes but for the first member is an empty table. One thread only. */
struct shapes {
	struct class_layouts *layouts;
	VEC(struct shape *) by_index;
};

void shapes_close(struct shapes *shapes);

/* NULL if the class's fields cannot be read. */
const struct shape *shapes_find(struct shapes *shapes, const struct klass *klass);

/* The name of the static field at that offset in the class's mirror, or NULL. */
const char *shapes_static_name(const struct shapes *shapes, vaddr_t klass, uint32_t offset);
