/* The unused ends of the threads' TLABs, as addresses of a listing. */
#pragma once

#include "gc/gc.h"
#include "hotspot/tlabs.h"

/* As tlabs_settle(), with the holes in address order. */
int tlab_holes_find(const struct gc *gc, const struct tlab_layout *at, uint64_t patience_ns,
		    uint64_t *grace_ns, address_ranges *holes) must_check;

/* Adds the part of a region that is in use, given the first hole that may lie in it. */
void tlab_holes_add_used_part(const struct region *region, const address_ranges *holes,
			      size_t *next, address_ranges *ranges);
