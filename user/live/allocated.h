/*
 * Tells a reference to a new object from one that dangles. A dead object can point to memory that
 * the collector has freed, where stale copies of objects still look real.
 */
#pragma once

#include "heap/heap.h"

/* All zeroes is one that knows nothing yet. For the scan's first thread. */
struct allocated {
	struct heap_listing listing;
	struct region_index index;
	unsigned listings_left;
	size_t lookups;
	address_ranges holes; /* the unused ends of TLABs, once there were many lookups */
};

/* References were read anew, so the heap may be listed a few more times. */
void allocated_expire(struct allocated *allocated);

/* Returns 1 if the address is in use by now, and 0 if not. -EBUSY as heap.h says. */
int allocated_has(struct allocated *allocated, struct heap *heap, vaddr_t address) must_check;

void allocated_free(struct allocated *allocated);
