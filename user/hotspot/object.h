/* Object headers: where the class and an array's length are, under each layout. */
#pragma once

#include "base/error.h"

struct vm;

/* No object needs more of its first bytes than this to give its class and its size. */
#define OBJECT_HEAD_BYTES 256

/* A compressed reference is to base + (value << shift). gc/references.h decodes it. */
struct oop_encoding {
	vaddr_t base;
	uint32_t shift;
};

struct object_layout {
	/* An object's class key is the word at key_offset & key_mask, which never has bit 63. */
	uint32_t key_offset, key_shift;
	uint64_t key_mask;
	/* Its Klass is at klass_base + (key >> key_shift << klass_shift). */
	vaddr_t klass_base;
	uint32_t klass_shift;
	uint32_t length_offset;
	uint32_t alignment; /* bytes */
	bool compact_headers;
	bool compressed_oops;
	struct oop_encoding oops;
};

static inline uint32_t object_reference_bytes(const struct object_layout *layout)
{
	return layout->compressed_oops ? 4 : 8;
}

/* Of a stack chunk: its words, then a bitmap with a bit for each place that can hold a reference.
 */
static inline uint64_t object_frames_bytes(const struct object_layout *layout, uint64_t words)
{
	return 8 * (words + howmany(words * (layout->compressed_oops ? 2 : 1), 64));
}

int object_layout_read(const struct vm *vm, struct object_layout *layout,
		       struct error *err) must_check;

/* Stands for the class of the object whose first 16 bytes these are. 0 while it is being made. */
static inline uint64_t object_key(const struct object_layout *layout, const void *object)
{
	return load_u64(object, layout->key_offset) & layout->key_mask;
}

/* Whether these 8 bytes can be the mark of an object that is unlocked or biased, as most are. */
static inline bool object_looks_unlocked(const struct object_layout *layout, const void *object)
{
	uint64_t mark = load_u64(object, 0);

	/* Bits 2 and 7 to 10 of a compact header are clear. In others, so is all above the hash. */
	if (layout->compact_headers)
		return (mark & 0x787) == 1;
	return (mark & 7) == 5 || ((mark & 7) == 1 && !(mark >> 42));
}

static inline vaddr_t object_key_klass(const struct object_layout *layout, uint64_t key)
{
	return layout->klass_base + (key >> layout->key_shift << layout->klass_shift);
}
