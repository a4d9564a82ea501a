/* What the threads of a census are to read next, cut into jobs. */
#pragma once

#include <stdatomic.h>

#include "census/hooks.h"
#include "census/sample.h"

/* A half-made object is soon whole, so what does not parse is read this many times more. */
#define RETRIES_IN_PLACE 2
#define PIECE_BYTES (2 * MIB)

struct read_job {
	const struct region *region;
	struct region_counts *counts;
	struct address_range stretch;
	struct segment *revisited; /* if not NULL, only its free blocks are walked */
	bool start_unproved; /* no object is known to start there */
	bool certain; /* a proved chain of segments leads to its start */
	bool last_try; /* what does not parse is skipped */

	/*
	 * 0 with a segment; or -ESTALE, -E_DEFERRED or -EBUSY from the collector; -EBADMSG; -ENOENT
	 * for a guess that failed; -ECANCELED if it was never begun; or a failed read.
	 */
	int result;
	struct segment segment;
};

/* Whether the region must be read before the next young collection. */
static inline bool is_urgent(const struct region *region, enum urgency urgency)
{
	return region->short_lived || (region_has_free_blocks(region) && urgency != HURRIED);
}

struct job_queue {
	struct census_hooks *hooks; /* or NULL */
	VEC(struct read_job) jobs;
	atomic_size_t next;
	address_ranges holes;
	struct sample_plan sample; /* zeroed unless this is a sample */
	enum urgency urgency;
	bool skips_young; /* short-lived regions are neither read nor missed */
	atomic_bool abandoned; /* a region that is needed at once has moved */
};

/*
 * Replaces the queue's jobs with what is still to be read of the regions that are urgent, or of
 * those that are not.
 */
void jobs_plan(struct job_queue *queue, const struct gc *gc, const struct heap_listing *listing,
	       heap_counts *all, bool urgent);
