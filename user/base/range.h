/* Addresses in the target, one by one and in ranges. */
#pragma once

#include "base/alloc.h"

typedef VEC(vaddr_t) address_list;

/* From `start` up to, but without, `end`. */
struct address_range {
	vaddr_t start, end;
};

typedef VEC(struct address_range) address_ranges;

static inline bool range_holds(struct address_range range, vaddr_t address)
{
	return address - range.start < range.end - range.start;
}

/* For qsort. */
static inline int range_by_start(const void *a, const void *b)
{
	return COMPARE(((const struct address_range *)a)->start,
		       ((const struct address_range *)b)->start);
}

/* For bsearch of an address, among ranges or structs that begin with one. */
static inline int address_against_range(const void *address, const void *range)
{
	vaddr_t at = *(const vaddr_t *)address;

	return at < ((const struct address_range *)range)->start ?
		       -1 :
		       at >= ((const struct address_range *)range)->end;
}
