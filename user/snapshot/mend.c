#include "snapshot/mend.h"

#include "heap/scan_wait.h"

/* After so many attempts that got no further, the first copies have to do. */
#define MAX_FUTILE_ATTEMPTS 8
/* A queue needs a read of its head that comes after one of its first nodes. */
#define LEAST_BURSTS 2
#define MAX_BURST_BYTES (16 * MIB)
/* A thread that was rehashing a table may have to wait for a core before it goes on. */
#define WAIT_NS (4 * NS_PER_MS)
#define QUIET_WAITS 4
#define MAX_SETTLING_NS (64 * NS_PER_MS)

struct mender {
	const struct copy_pass *model;
	struct snapshot *snapshot;
	uint64_t hot_bytes, newly_swept;
};

/* Returns whether any reference is new. */
static int read_again(struct mender *mender, enum pass_kind kind)
{
	struct snapshot *snapshot = mender->snapshot;
	struct copy_pass pass = *mender->model;
	int ret;

	pass.kind = kind;
	pass.work = snapshot->segments->all;
	ret = copy_pass_run(&pass);
	mender->newly_swept += pass.newly_swept;
	mender->hot_bytes = pass.hot_bytes;
	TRY(ret);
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

/* Returns whether anything has changed. */
static int sweep_and_burst(struct mender *mender, enum pass_kind sweep)
{
	int changed = read_again(mender, sweep);

	for (unsigned i = 0; changed > 0 && i < LEAST_BURSTS; i++) {
		TRY(read_again(mender, PASS_HOT));
		if (mender->hot_bytes > MAX_BURST_BYTES)
			break;
	}
	return changed;
}

int mend(struct mending *mending, const struct copy_pass *model)
{
	struct mender mender = { model, model->snapshot };
	enum pass_kind sweep = mending->attempts++ ? PASS_UNSETTLED : PASS_ALL;
	int ret;

	TRY(mender.snapshot->sink->fetch(mender.snapshot->sink, &mender.snapshot->roots));
	if (mending->futile_attempts >= MAX_FUTILE_ATTEMPTS || scan_urgency(model->scan) != PATIENT)
		return 0;
	ret = sweep_and_burst(&mender, sweep);
	mending->futile_attempts += !mender.newly_swept;
	if (ret <= 0)
		return ret;
	ret = improve(&mender, sweep);
	return ret == -EBUSY ? 0 : MIN(ret, 0);
}
