/*
 * Makes up for what the application wrote while the heap was being copied. Between the reads of a
 * holder and of its target, a queue's head can be dequeued, which cuts off the whole backlog, and a
 * map's table can be replaced and emptied. So the chunks are read again after the last listing, and
 * every reference that is seen from then on counts. Garbage stays garbage, so that adds only what
 * was alive at the listing.
 */
#pragma once

#include "snapshot/copy.h"

/* All zeroes at first. It lasts from round to round. */
struct mending {
	uint64_t began_ns;
	unsigned hot_attempts;
	bool has_swept; /* every chunk was read a second time, if not in one listing */
	bool gave_up;
};

/*
 * For a snapshot with a sink, once it is whole. `model` is a pass that has not run. -EBUSY: objects
 * moved too soon, and another round is needed.
 */
int mend(struct mending *mending, const struct copy_pass *model) must_check;
