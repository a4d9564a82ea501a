/*
 * What has been counted of one region, in parts. Each part is kept apart, so that a census can drop
 * what moved and go on from what did not.
 */
#pragma once

#include "gc/gc.h"
#include "hotspot/mark.h"
#include "model/capture.h"

struct tally {
	uint64_t class : 24, instances : 40; /* the class's id in struct classes */
	uint64_t bytes;
};

/* The objects of one class whose marks say the same. Their hash is 1 if they have any. */
struct mark_tally {
	struct mark mark;
	struct tally tally;
};

/* How much of one class lay in a block that a sample drew. Objects count by the share of them. */
struct hit {
	vaddr_t block;
	uint32_t class;
	bool guessed; /* it may be stale, in the tail of an allocation buffer */
	double instances;
	uint64_t bytes;
	uint64_t begun_bytes; /* of the objects that start in the block, wherever they end */
};

/* The objects that start from `first` up to `landing`, where the next one does. */
struct part {
	vaddr_t first, landing;
	VEC(struct tally) tallies;
	VEC(struct mark_tally) marks; /* only if the census decodes them */
	VEC(struct hit) hits; /* only in a sample, whose parts need not start at an object */
	address_ranges ranges;
	address_ranges vacancies; /* see region.min_block */
	VEC(struct lot *) lots; /* what a follower made of its ranges; not owned */
	bool outdated; /* its vacancies have not been walked since the view */
	uint64_t skipped_bytes;
	bool fleeting; /* it holds for one view only, as when a TLAB in it was open */
	bool approximate;
};

void part_free(struct part *part);

/* Takes in, and frees, what a walk of the part's vacancies found. */
void part_absorb(struct part *part, struct part *found);

struct ledger {
	vaddr_t start;
	uint64_t stamp;
	vaddr_t top;
	VEC(struct part) parts;
	unsigned failures; /* walks since the view that did not parse */
	bool was_split, stale;
};

/* One for each region of a view, in its order. */
typedef VEC(struct ledger) ledgers;

/* Lines the ledgers up with a new view, and drops the parts that do not hold in it. */
void ledgers_carry_over(ledgers *all, const struct heap_view *view);

/* Drops the parts that a class unloaded since may have misled. Returns whether there were any. */
bool ledgers_drop_unloaded(ledgers *all, struct classes *classes);

void ledgers_free(ledgers *all);

/*
 * A part may start at a guess. It is proved only by a chain of parts from the region's start that
 * lands exactly there. This sorts the parts, drops those that a predecessor overshoots, and lists
 * what is still to be walked. Only the first gap is sure to start at an object.
 */
void ledger_find_gaps(struct ledger *ledger, vaddr_t top, address_ranges *gaps);

/* Drops the parts that are not proved, and returns how far the rest reach. */
vaddr_t ledger_settle(struct ledger *ledger, vaddr_t top);
