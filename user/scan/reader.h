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

/* Does more with the objects that a census has found, as a dump does. */
struct follower {
	/* Is given each verified part, with its ranges, on the thread that walked it. */
	void (*adopt)(struct follower *follower, const struct region *region, struct part *part);
	/*
	 * After each round in which every region held, and once if the census is cut short. `era`
	 * is the view's. -EAGAIN asks for another round, in which the parts that it
	 * marked as fleeting are walked again.
	 */
	int (*follow)(struct follower *follower, struct vigil *vigil, const struct heap_view *view,
		      uint64_t era, ledgers *all);
};

struct job_queue {
	struct follower *follower; /* or NULL */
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
