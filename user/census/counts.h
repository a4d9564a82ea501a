/*
 * What has been counted of one region, in segments. Each segment is kept apart, so that a census
 * can drop what moved and go on from what did not.
 */
#pragma once

#include "census/class_counts.h"
#include "gc/free_blocks.h"
#include "hotspot/mark.h"
#include "model/capture.h"

/* The objects of one class whose marks say the same. Their hash is 1 if they have any. */
struct mark_count {
	struct mark mark;
	struct class_count tally;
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

/* The objects that start from `start` up to `end`, where the next one does. */
struct segment {
	vaddr_t start, end;
	struct class_counts tallies;
	VEC(struct mark_count) marks; /* only if the census decodes them */
	VEC(struct hit) hits; /* only in a sample, whose segments need not start at an object */
	address_ranges ranges;
	struct free_blocks free_blocks;
	VEC(void *) attachments; /* what hooks made of its ranges; not owned */
	uint64_t skipped_bytes;
	bool this_round_only; /* it holds for one listing only, as when a TLAB in it was open */
	bool approximate;
	bool is_unchecked; /* a hook has taken it over from before a collection */
};

void segment_free(struct segment *segment);

struct region_counts {
	vaddr_t start;
	uint64_t stamp;
	vaddr_t top;
	VEC(struct segment) segments;
	unsigned failures; /* walks since the listing that did not parse */
	bool was_split, stale;
};

/* One for each region of a listing, in its order. */
typedef VEC(struct region_counts) heap_counts;

/* Lines the counts up with a new listing, and drops the segments that do not hold in it. */
void heap_counts_carry_over(heap_counts *all, const struct heap_listing *listing);

/*
 * Drops the segments that a class unloaded since may have misled. Returns whether there were any.
 */
bool heap_counts_drop_unloaded(heap_counts *all, struct classes *classes);

/* Drops the segments of the new regions. The counts must be those of that listing. */
void heap_counts_drop_new(heap_counts *all, const struct heap_listing *listing);

void heap_counts_free(heap_counts *all);

/*
 * A segment may start at a guess. It is proved only by a chain of segments from the region's start
 * that lands exactly there. This sorts the segments, drops those that a predecessor overshoots, and
 * lists what is still to be walked. Only the first gap is sure to start at an object.
 */
void region_counts_find_gaps(struct region_counts *counts, vaddr_t top, address_ranges *gaps);

/* Drops an unchecked segment that ends at that address. Returns whether there was one. */
bool region_counts_drop_unchecked(struct region_counts *counts, vaddr_t end);

/* Drops the segments that are not proved, and returns how far the rest reach. */
vaddr_t region_counts_settle(struct region_counts *counts, vaddr_t top);
