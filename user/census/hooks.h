/* Lets a snapshot do more with the objects that a census finds. */
#pragma once

#include "census/counts.h"

struct census_hooks {
	/* Is given each verified segment, with its ranges, on the thread that walked it. */
	void (*on_segment)(struct census_hooks *hooks, const struct region *region,
			   struct segment *segment);
	/*
	 * Called after each round in which every region held, and once if the census is cut short.
	 * `move_seq` is the listing's. -E_NEXT_ROUND asks for another round, which walks again the
	 * segments that the hook has marked as this_round_only.
	 */
	int (*on_round)(struct census_hooks *hooks, const struct heap_listing *listing,
			uint64_t move_seq, heap_counts *all);

	/* Called in each round once it is settled which objects the listing has, before any is
	 * read. */
	void (*on_listing)(struct census_hooks *hooks, const struct heap_listing *listing,
			   uint64_t move_seq);

	/* Is called with each new listing, in place of heap_counts_carry_over(). */
	void (*carry_over)(struct census_hooks *hooks, const struct heap_listing *listing,
			   uint64_t move_seq, heap_counts *all);

	/* While a hook has this set, short-lived regions are neither read nor missed. */
	bool skips_young;
	const address_ranges *holes; /* of the round's listing, in order; set by the census */
};
