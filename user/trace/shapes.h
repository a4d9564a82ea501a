/* Where the instances of a class hold references, and how strongly. */
#pragma once

#include "base/alloc.h"
#include "hotspot/classes.h"
#include "hotspot/fields.h"

/* Weak and phantom referents, and the collector's own links, are no part of a shape. */
enum strength { STRONG, SOFT, FINAL };

struct reference_field {
	const struct klass *owner; /* the class that declares it */
	char *name;
	uint32_t offset;
	enum strength strength;
	bool is_link; /* its type is its owner, as with a list's next or a tree's left */
	uint32_t user; /* for the caller; 0 at first */
};

/* Each offset is 0 where the class has no such field. */
struct shape {
	VEC(struct reference_field *) fields; /* inherited ones too */
	uint32_t java_thread_offset; /* of a Thread: the address of its JavaThread */
	uint32_t name_offset; /* of a Thread */
	uint32_t chunk_sp_offset, chunk_size_offset;
	uint32_t coder_offset; /* of a String */
	uint32_t referent_offset; /* of a Reference */
	struct {
		uint32_t cleaner; /* of a direct or mapped ByteBuffer */
		uint32_t next, task; /* of a Cleaner */
		uint32_t size; /* of the task that frees a buffer's memory */
		bool is_mapped;
	} buffer;
	size_t inherited;
	uint64_t bytes; /* that its fields take in lull, inherited ones too */
};

/* All zeroes but for the first two members is an empty table. One thread only. */
struct shapes {
	const struct vm *vm;
	struct classes *classes;
	struct field_layout at;
	VEC(struct shape *) by_id;
};

int shapes_open(struct shapes *shapes, struct error *err) must_check;
void shapes_close(struct shapes *shapes);

/* NULL if the class's fields cannot be read. */
const struct shape *shapes_find(struct shapes *shapes, const struct klass *klass);

/* The name of the static field at that offset in the class's mirror, to be freed; or NULL. */
char *shapes_static_name(const struct shapes *shapes, vaddr_t klass, uint32_t offset);
