/* The regions of one listing, quick to look up by address. All zeroes is an index of none. */
#pragma once

#include "gc/gc.h"

struct indexed_region {
	vaddr_t start, end;
	uint64_t stamp;
};

struct region_index {
	VEC(struct indexed_region) regions; /* in the listing's order */
	vaddr_t start, span; /* cover them all; the start is a multiple of 512 */
	uint32_t *first; /* for each granule, the first region that ends after its start */
	uint32_t granule_shift;
};

#define NO_REGION SIZE_MAX

struct region_index region_index_of(const struct heap_listing *listing);
void region_index_free(struct region_index *index);

/* The position of the region that holds the address, or NO_REGION. */
static inline size_t region_index_find(const struct region_index *index, vaddr_t address)
{
	size_t at;

	if (address - index->start >= index->span)
		return NO_REGION;
	at = index->first[(address - index->start) >> index->granule_shift];
	while (index->regions.items[at].end <= address)
		at++;
	return index->regions.items[at].start <= address ? at : NO_REGION;
}

/*
 * The position of a region of another listing, given its start and its stamp there. NO_REGION if
 * it moved or was freed between the two.
 */
size_t region_index_find_unmoved(const struct region_index *index, vaddr_t start, uint64_t stamp);
