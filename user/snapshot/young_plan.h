/*
 * Decides what becomes of the young objects in each round of a snapshot. The shorter the gaps
 * between collections turn out to be, the less it tries to fit into one.
 */
#pragma once

#include "snapshot/segments.h"

/* Rounds in a row that went the same way. */
struct streak {
	unsigned rounds;
	uint64_t since_ns;
};

/* All zeroes at first. */
struct young_plan {
	enum young_mode mode; /* of the next round */
	struct streak futile, stuck;
	uint64_t most_lasting_bytes;
	/* How things stood when the present trial of that mode began. */
	uint64_t trial_ns, trial_collections, trial_done_bytes;
	uint64_t looked_ns; /* at how far it has got */
};

/* For each listing, with the counts that hold in it. */
void young_plan_before_round(struct young_plan *plan, struct snapshot *snapshot,
			     const struct heap_listing *listing, const heap_counts *all);

/* After a round whose census held, and whose copy did not. Only with a sink. */
void young_plan_after_round(struct young_plan *plan, const struct snapshot *snapshot,
			    const struct heap_listing *listing, uint64_t timeout_ns);

/*
 * Ends a round in which the young objects were left out, and no read was checked: -EBUSY unless
 * every other region is still as it was listed.
 */
int young_plan_verify_lasting(struct scan_ctx *scan, const struct heap_listing *listing) must_check;
