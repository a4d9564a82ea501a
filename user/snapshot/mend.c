#include "snapshot/mend.h"

#include "heap/scan_wait.h"

/* Sweeps get as long as the copy took, and at least this. Then only the hot chunks are read. */
#define LEAST_SWEEPING_NS NS_PER_S
/* After so many attempts at that, and a share of the time, the copies so far have to do. */
#define MAX_HOT_ATTEMPTS 32
#define UNSWEPT_SHARE 4
#define SWEPT_SHARE 20
/* A thread that was rehashing a table may have to wait for a core before it goes on. */
#define WAIT_NS (4 * NS_PER_MS)
#define QUIET_WAITS 4
#define MAX_SETTLING_NS (64 * NS_PER_MS)

struct mender {
	struct mending *mending;
	const struct copy_pass *model;
	struct snapshot *snapshot;
};

/* Returns whether any reference is new. */
static int read_again(struct mender *mender, enum pass_kind kind)
{
	struct snapshot *snapshot = mender->snapshot;
	struct copy_pass pass = *mender->model;
	int ret;

	pass.kind = kind;
	pass.work = snapshot->segments->all;
	TRY(copy_pass_run(&pass));
	mender->mending->has_swept = true;
	ret = snapshot->sink->fetch(snapshot->sink, &snapshot->roots);
	return ret ?: pass.changes > 0;
}

/* Reads the hot chunks until they rest, so that a change which was under way is seen whole. */
static int settle(struct mender *mender)
{
	uint64_t end_ns = time_now_ns() + MAX_SETTLING_NS;

	for (unsigned quiet = 0; quiet < QUIET_WAITS && time_now_ns() < end_ns;) {
		int changed;

		TRY(scan_sleep(mender->model->scan, WAIT_NS));
		changed = read_again(mender, PASS_HOT);
		TRY(changed);
		quiet = changed ? 0 : quiet + 1;
	}
	return 0;
}

/* The stacks are read last, when they no longer hold what a finished change has replaced. */
static int renew_roots(struct snapshot *snapshot, const struct heap_listing *listing)
{
	struct root_list roots = { 0 };
	int ret = roots_list(&snapshot->heap, listing, &roots) ?:
			  snapshot->sink->fetch(snapshot->sink, &roots);

	roots_free(ret < 0 ? &roots : &snapshot->roots);
	if (ret >= 0)
		snapshot->roots = roots;
	return ret;
}

/* It only adds to what there is, so the snapshot is as good if a collection cuts it short. */
static int improve(struct mender *mender, enum pass_kind sweep)
{
	TRY(read_again(mender, sweep));
	TRY(settle(mender));
	return renew_roots(mender->snapshot, mender->model->listing);
}

/*
 * Returns whether anything has changed. A queue needs a read of its head that comes after one of
 * its first nodes.
 */
static int sweep_and_burst(struct mender *mender, enum pass_kind sweep)
{
	int changed = read_again(mender, sweep);

	if (changed > 0)
		TRY(read_again(mender, PASS_HOT));
	return changed;
}

static enum pass_kind choose_sweep(struct mending *mending, const struct scan_ctx *scan)
{
	uint64_t now_ns = time_now_ns(), spent_ns = now_ns - mending->began_ns;

	if (!mending->began_ns) {
		mending->began_ns = now_ns;
		return PASS_ALL;
	}
	mending->gave_up = scan_urgency(scan) == HURRIED;
	if (spent_ns < MAX(mending->began_ns - scan->began_ns, LEAST_SWEEPING_NS))
		return PASS_UNSETTLED;
	mending->gave_up |= ++mending->hot_attempts > MAX_HOT_ATTEMPTS &&
			    spent_ns > scan->limits->timeout_ns /
					       (mending->has_swept ? SWEPT_SHARE : UNSWEPT_SHARE);
	return PASS_HOT;
}

int mend(struct mending *mending, const struct copy_pass *model)
{
	struct mender mender = { mending, model, model->snapshot };
	enum pass_kind sweep;
	int ret;

	TRY(mender.snapshot->sink->fetch(mender.snapshot->sink, &mender.snapshot->roots));
	sweep = choose_sweep(mending, model->scan);
	if (mending->gave_up || scan_is_frozen(model->scan))
		return 0;
	ret = sweep_and_burst(&mender, sweep);
	if (ret <= 0)
		return ret;
	ret = improve(&mender, sweep);
	return ret == -EBUSY ? 0 : MIN(ret, 0);
}
