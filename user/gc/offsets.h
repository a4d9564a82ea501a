/*
 * The table by which a collector finds the objects on a dirty card of its old generation: a byte
 * for each card that leads to the start of an object, a filler or a free block.
 */
#pragma once

#include "hotspot/vm.h"

struct offset_table {
	vaddr_t base; /* a card's byte is at base + (its address >> shift); 0 if there is no table
		       */
	uint32_t shift;
	/*
	 * A byte gives the last start on its card, as in Parallel up to JDK 21. Otherwise it leads
	 * back to the block that covers the card's first word.
	 */
	bool forward;
};

/* `bytes` is the entry for the address `covered`. A table that the JVM has biased covers 0. */
struct offset_table offset_table_at(const struct vm *vm, vaddr_t bytes, vaddr_t covered);

/*
 * Moves *start, where a block is known to start, up to one that is closer to `at` but not past it.
 * It stays as it is without a table. The answer is to be believed only after gc_verify().
 */
int offset_table_find(const struct offset_table *table, struct mem *mem, vaddr_t at,
		      vaddr_t *start) must_check;
