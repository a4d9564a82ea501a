/* Where a collector keeps its tables that grow with the heap: cards, offsets and mark bitmaps. */
#pragma once

#include "gc/gc.h"

/*
 * Adds them, once the heap has been listed. `old` is the range reserved for the oldest generation.
 * -ENOTSUP if they are not known for this collector or JVM.
 */
int gc_side_tables(struct gc *gc, struct address_range old, address_ranges *tables) must_check;

/* The rest is for back ends. */

int side_tables_add_cards(struct gc *gc, address_ranges *tables) must_check;

/* For a bitmap with a bit for each 1 << shift bytes. It adds nothing if `bits` is 0. */
void side_tables_add_bitmap(address_ranges *tables, vaddr_t bits, uint64_t covered_bytes,
			    uint32_t shift);
