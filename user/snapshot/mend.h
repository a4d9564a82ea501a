/*
 * Makes up for what the application wrote while the heap was being copied. Between the reads of a
 * holder and of its target, a queue's head can be dequeued, which cuts off the whole backlog, and a
 * map can change hands. So after the last listing, which is the cut, the heap is read again: in
 * sweeps over all chunks, and in bursts over the stacks and the chunks that have changed. Every
 * reference that is seen from then on counts. Garbage stays garbage, so that adds only what was
 * alive at the cut.
 */
#pragma once

#include "snapshot/copy.h"

/* All zeroes at first. It lasts from round to round. */
struct mending {
	uint64_t objects; /* in the first census, garbage included */
	uint64_t began_ns;
	unsigned hot_attempts;
	size_t fewest_unswept; /* chunks, at any of those attempts */
	uint64_t advanced_ns; /* when that last fell */
	bool has_swept; /* every chunk was read a second time, if not since one cut */
	uint64_t most_changed_references; /* in any attempt */
	bool came_close; /* an attempt got through a sweep of every chunk */
	bool is_busy; /* so much changes that each cut is followed by a raw copy */

	/* Since the cut. */
	enum pass_kind sweep;
	unsigned sweeps, planned_sweeps, listings;
	bool saw_changes, is_mostly_hot;
	bool is_enough; /* the snapshot will do, should a collection come now */
};

/*
 * For a snapshot that is whole. `model` is a pass that has not run. -EBUSY: objects moved too soon,
 * and another round is needed. -E_NEXT_ROUND: the objects that were made meanwhile must be
 * copied, and then the mending goes on.
 */
int mend(struct mending *mending, const struct copy_pass *model) must_check;

/*
 * The most references that were seen to change after any one cut. The last attempt alone would not
 * tell, since it may have read the busiest chunks only once.
 */
uint64_t mending_most_changes(const struct mending *mending, const struct snapshot *snapshot);

/* Whether the next cut gets one. The young regions must then be copied. */
bool mending_takes_raw_copies(const struct mending *mending, const struct scan_ctx *scan);

/* For a listing that is to be the next cut, as soon as it is taken. */
void mending_before_cut(struct mending *mending, const struct copy_pass *model);

/* For each new cut. */
void mending_restart(struct mending *mending, struct snapshot *snapshot);
