/*
 * Tells whether an object starts at an address, for a scan that has not walked the heap. A header
 * there proves nothing: a mirror holds the address of a Klass, and under compact headers almost any
 * two references in a row read as one. So this asks the collector's bitmap, or walks up to the
 * address from an object that is known. One thread only.
 */
#pragma once

#include "heap/heap.h"
#include "heap/tlab_holes.h"

struct object_starts {
	struct heap *heap;
	struct tlab_layout tlabs;

	/* The rest is known as of the heap's listing. */
	VEC(struct region_map *) maps; /* by the region's position; NULL until it is needed */
	struct map refuted; /* addresses at which none starts */
	address_ranges holes;
	unsigned hole_reads;
	bool misses_holes;
	bool walks_may_err; /* see heap_listing.doubt */
};

int object_starts_open(struct object_starts *starts, struct heap *heap,
		       struct error *err) must_check;

void object_starts_close(struct object_starts *starts);

/* Call it whenever the heap has moved on to a new listing. */
void object_starts_renew(struct object_starts *starts, const struct heap_listing *listing);

/*
 * Returns 1 if one starts at `address` in `region`, and 0 if not. Where that cannot be told, the
 * header decides, so that no real object is lost. `known` is what the caller takes for an object
 * of the region below the address, the closer the better; or 0.
 */
int object_starts_at(struct object_starts *starts, const struct region *region, vaddr_t known,
		     vaddr_t address) must_check;

/* Whether object_starts_at() has said no already. */
static inline bool object_starts_refuted(const struct object_starts *starts, vaddr_t address)
{
	return map_find(&starts->refuted, address);
}
