/*
 * Makes up for what the application wrote while the heap was being copied. Between the reads of a
 * holder and of its target, a queue's head can be dequeued, which cuts off the whole backlog, and a
 * map can change hands. So after the last listing, which is the cut, the heap is read again: in
 * sweeps over all chunks, and in bursts over the stacks and the chunks that have changed. Every
 * reference that is seen from then on counts. Garbage stays garbage, so that adds only what was
 * alive at the cut.
 */
#pragma once

#include "snapshot/mend_plan.h"

/*
 * For a snapshot that is whole. `model` is a pass that has not run. -EBUSY: objects moved too soon,
 * and another round is needed. -E_NEXT_ROUND: the objects that were made meanwhile must be
 * copied, and then the mending goes on.
 */
int mend(struct mending *mending, const struct copy_pass *model) must_check;
