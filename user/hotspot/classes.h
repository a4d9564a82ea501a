/*
 * The classes met in a heap, each read when its first object turns up. Safe to use from several
 * threads. A struct klass lasts as long as its table, even once the JVM has unloaded the class.
 */
#pragma once

#include "hotspot/vm.h"

enum klass_shape {
	KLASS_INSTANCE,
	KLASS_PRIMITIVE_ARRAY,
	KLASS_OBJECT_ARRAY,
	KLASS_MIRROR, /* java.lang.Class, which holds its class's static fields */
	KLASS_STACK_CHUNK, /* the frames of a parked virtual thread */
};

struct klass {
	vaddr_t address;
	uint32_t id; /* 0, 1, 2, ... */
	char *name; /* as jcmd prints it */
	enum klass_shape shape;
	uint32_t base_bytes; /* an instance, or an array's header */
	uint32_t element_shift;
	bool is_filler;
	bool unloaded; /* see classes_recheck() */
	uint64_t fingerprint;
};

static inline bool klass_is_array(const struct klass *klass)
{
	return klass->shape == KLASS_PRIMITIVE_ARRAY || klass->shape == KLASS_OBJECT_ARRAY;
}

struct classes;

int classes_open(const struct vm *vm, struct classes **out, struct error *err) must_check;
void classes_close(struct classes *classes);

/* The class whose Klass is at `address`, or NULL if that is no class. */
const struct klass *classes_find(struct classes *classes, vaddr_t address);

/* The same, reading through `vm`: the table's own, with a cache that is newer than the class. */
const struct klass *classes_find_in(struct classes *classes, const struct vm *vm, vaddr_t address);

/* Whether fillers have classes of their own. In older JDKs they are int[] and Object. */
bool classes_tell_fillers(const struct classes *classes);

/* Whether the large fillers, which cover what a thread left of its TLAB, are of this class. */
bool classes_may_be_filler(const struct classes *classes, const struct klass *klass);

size_t classes_count(struct classes *classes);
const struct klass *classes_at(struct classes *classes, uint32_t id);

/*
 * A class can be unloaded, and its address given to another, at any time. This reads every class
 * again and marks those that are no longer what they were: whatever was counted under them may be
 * wrong. Returns how many it marked, or a negative errno. No other thread may use the table
 * meanwhile.
 */
int classes_recheck(struct classes *classes) must_check;

/* The aligned size of the object whose first OBJECT_HEAD_BYTES these are, or 0 if it has none. */
uint64_t classes_object_size(const struct classes *classes, const struct klass *klass,
			     const void *object);
