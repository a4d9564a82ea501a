/* A set of objects. It is small, so that an inner loop can keep a copy in registers. */
#pragma once

#include "base/base.h"

struct object_set {
	uint64_t *bits; /* one for each 8 bytes */
	vaddr_t start, span; /* the first is a multiple of 512 */
};

/* An empty one. Its bits are NULL if there is no memory. */
struct object_set object_set_new(vaddr_t start, vaddr_t span);

/* Takes a zeroed one too. */
void object_set_free(struct object_set *set);

/* This and the next two take only an address within the span. */
hot uint64_t *object_set_word(struct object_set set, vaddr_t address)
{
	return &set.bits[(address - set.start) / 512];
}

hot void object_set_add(struct object_set set, vaddr_t address)
{
	*object_set_word(set, address) |= 1ULL << address / 8 % 64;
}

hot void object_set_remove(struct object_set set, vaddr_t address)
{
	*object_set_word(set, address) &= ~(1ULL << address / 8 % 64);
}

hot bool object_set_has(struct object_set set, vaddr_t address)
{
	uint64_t offset = address - set.start;

	return offset < set.span && offset % 8 == 0 &&
	       set.bits[offset / 512] >> offset / 8 % 64 & 1;
}
