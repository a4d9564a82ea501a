/* The threads of a census. Each takes jobs, and makes of each a verified part or a reason why not.
 */
#pragma once

#include "scan/grid.h"
#include "scan/vigil.h"

struct job {
	const struct region *region;
	struct ledger *ledger;
	struct address_range stretch;
	struct part *revisited; /* if not NULL, only this part's vacancies are to be walked */
	bool guess; /* no object is known to start there */
	bool certain; /* a proved chain of parts leads to its start */
	bool last_try; /* what does not parse is skipped */

	/*
	 * 0 with a part; or -ESTALE, -EAGAIN or -EBUSY from the collector; -EBADMSG; -ENOENT for a
	 * guess that failed; -ECANCELED if it was never begun; or a failed read.
	 */
	int result;
	struct part part;
};

/* Whether the region must be read before the next young collection. */
static inline bool is_urgent(const struct region *region, enum urgency urgency)
{
	return region->short_lived || (region->min_block && urgency != HURRIED);
}

struct job_queue {
	VEC(struct job) jobs;
	atomic_size_t next;
	tlab_holes holes;
	struct grid grid; /* zeroed unless this is a sample */
	enum urgency urgency;
	atomic_bool abandoned; /* a region that is needed at once has moved */
};

struct reader {
	const struct vigil *vigil;
	struct job_queue *queue;
	struct walker walker;
	struct object_map map;
};

/* Takes a struct reader, for vigil_run(). */
void *reader_work(void *state);
