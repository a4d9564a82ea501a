/* The threads of a census. Each takes jobs, and makes of each a verified segment or a reason why
 * not.
 */
#pragma once

#include "census/sample.h"
#include "heap/scan.h"

struct read_job {
	const struct region *region;
	struct region_counts *counts;
	struct address_range stretch;
	struct segment
		*revisited; /* if not NULL, only this segment's free blocks are to be walked */
	bool guess; /* no object is known to start there */
	bool certain; /* a proved chain of segments leads to its start */
	bool last_try; /* what does not parse is skipped */

	/*
	 * 0 with a segment; or -ESTALE, -EAGAIN or -EBUSY from the collector; -EBADMSG; -ENOENT for
	 * a guess that failed; -ECANCELED if it was never begun; or a failed read.
	 */
	int result;
	struct segment segment;
};

/* Whether the region must be read before the next young collection. */
static inline bool is_urgent(const struct region *region, enum urgency urgency)
{
	return region->short_lived || (region->min_block && urgency != HURRIED);
}

/* Does more with the objects that a census has found, as a dump does. */
struct census_hooks {
	/* Is given each verified segment, with its ranges, on the thread that walked it. */
	void (*on_segment)(struct census_hooks *hooks, const struct region *region,
			   struct segment *segment);
	/*
	 * After each round in which every region held, and once if the census is cut short. `era`
	 * is the listing's. -EAGAIN asks for another round, in which the segments that it
	 * marked as this_round_only are walked again.
	 */
	int (*on_round)(struct census_hooks *hooks, struct scan_ctx *scan,
			const struct heap_listing *listing, uint64_t move_seq, heap_counts *all);
};

struct job_queue {
	struct census_hooks *hooks; /* or NULL */
	VEC(struct read_job) jobs;
	atomic_size_t next;
	tlab_holes holes;
	struct sample_plan sample; /* zeroed unless this is a sample */
	enum urgency urgency;
	atomic_bool abandoned; /* a region that is needed at once has moved */
};

struct region_reader {
	const struct scan_ctx *scan;
	struct job_queue *queue;
	struct walker walker;
	struct object_map map;
};

/* Takes a struct reader, for scan_run_threads(). */
void *region_reader_work(void *state);
