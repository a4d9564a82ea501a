#include "snapshot/mend.h"

#include "heap/scan_wait.h"

/* For so long, an attempt counts only if all its sweeps fit between two collections. */
#define RETRYING_NS (700 * NS_PER_MS)
/* Sweeps get as long as the copy took, and at least this. Then only the hot chunks are read. */
#define LEAST_SWEEPING_NS NS_PER_S
/* One sweep will do if it finds no change and takes longer than this. */
#define LONG_SWEEP_NS (50 * NS_PER_MS)
/* After so many attempts at that, and a share of the time, the copies so far have to do. */
#define MAX_HOT_ATTEMPTS 32
#define UNSWEPT_SHARE 4
#define SWEPT_SHARE 20
#define MAX_SHARED_NS (60 * NS_PER_S)
/* A thread that was rehashing a table may have to wait for a core before it goes on. */
#define WAIT_NS (4 * NS_PER_MS)
#define QUIET_WAITS 4
#define MAX_SETTLING_NS (64 * NS_PER_MS)

struct mender {
	struct mending *mending;
	const struct copy_pass *model;
	struct snapshot *snapshot;
};

static int fetch(struct snapshot *snapshot)
{
	return snapshot->sink ? snapshot->sink->fetch(snapshot->sink, &snapshot->roots) : 0;
}

/* Returns whether any reference is new. */
static int read_again(struct mender *mender, enum pass_kind kind)
{
	struct copy_pass pass = *mender->model;
	int changed;

	pass.kind = kind;
	pass.work = mender->snapshot->segments->all;
	TRY(copy_pass_run(&pass));
	mender->mending->has_swept = true;
	changed = fetch(mender->snapshot) ?: pass.changes > 0;
	mender->mending->saw_changes |= changed > 0;
	return changed;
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

static int read_stacks(struct mender *mender, bool with_registers)
{
	struct snapshot *snapshot = mender->snapshot;

	TRY(roots_add_stacks(&snapshot->heap, with_registers, &snapshot->roots));
	return fetch(snapshot);
}

/*
 * A queue needs a read of its head that comes after one of its first nodes. What passes between a
 * field and a stack needs reads of both that are close in time.
 */
static int sweep_and_burst(struct mender *mender)
{
	struct mending *mending = mender->mending;

	mender->snapshot->is_in_last_sweep = mending->sweeps + 1 == SWEEPS;
	TRY(read_again(mender, mending->sweep));
	mender->snapshot->is_swept_since_cut |= mending->sweep == PASS_ALL;
	mender->snapshot->is_in_last_sweep = false;
	mending->sweeps++;
	TRY(mending->saw_changes ? read_again(mender, PASS_HOT) : 0);
	return 0;
}

/* Each step only adds to what there is, so a collection may cut it short once that is enough. */
static int improve(struct mender *mender)
{
	struct mending *mending = mender->mending;

	TRY(read_stacks(mender, true));
	while (mending->sweeps < SWEEPS) {
		TRY(sweep_and_burst(mender));
		TRY(mending->saw_changes ? read_stacks(mender, false) : 0);
	}
	mending->is_enough = true;
	if (!mending->saw_changes)
		return 0;
	TRY(settle(mender));
	return read_stacks(mender, true);
}

static enum pass_kind choose_sweep(struct mending *mending, const struct scan_ctx *scan)
{
	uint64_t now_ns = time_now_ns(), spent_ns = now_ns - mending->began_ns;

	if (!mending->began_ns) {
		mending->began_ns = now_ns;
		return PASS_ALL;
	}
	mending->gave_up = scan_urgency(scan) == HURRIED;
	if (spent_ns < RETRYING_NS)
		return PASS_ALL;
	if (spent_ns < MAX(mending->began_ns - scan->began_ns, LEAST_SWEEPING_NS))
		return PASS_UNSETTLED;
	mending->gave_up |= ++mending->hot_attempts > MAX_HOT_ATTEMPTS &&
			    spent_ns > MIN(scan->limits->timeout_ns, MAX_SHARED_NS) /
					       (mending->has_swept ? SWEPT_SHARE : UNSWEPT_SHARE);
	return PASS_HOT;
}

static int begin(struct mender *mender)
{
	struct mending *mending = mender->mending;
	uint64_t began_ns = time_now_ns();

	TRY(sweep_and_burst(mender));
	if (!mending->saw_changes && time_now_ns() - began_ns > LONG_SWEEP_NS)
		mending->sweeps = SWEEPS;
	return 0;
}

int mend(struct mending *mending, const struct copy_pass *model)
{
	struct mender mender = { mending, model, model->snapshot };
	bool is_spooled = !mender.snapshot->sink;
	int ret;

	if (!mending->listings++) {
		TRY(fetch(mender.snapshot));
		mender.snapshot->is_swept_since_cut =
			scan_is_frozen(model->scan) || model->listing->is_in_marking;
		if (mender.snapshot->is_swept_since_cut)
			return 0;
		mending->sweep = choose_sweep(mending, model->scan);
		if (mending->gave_up)
			return 0;
		TRY(begin(&mender));
		if (is_spooled && mending->saw_changes)
			return -E_NEXT_ROUND;
	} else if (mending->is_enough) {
		return 0;
	}
	mending->is_enough = mending->sweep != PASS_ALL;
	ret = improve(&mender);
	mender.snapshot->is_in_last_sweep = false;
	if (ret < 0)
		return ret == -EBUSY && mending->is_enough ? 0 : ret;
	return is_spooled && mending->saw_changes ? -E_NEXT_ROUND : 0;
}
