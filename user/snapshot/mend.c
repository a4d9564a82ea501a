#include "snapshot/mend.h"

#include "heap/scan_wait.h"
#include "target/resident.h"

/* For so long, an attempt counts only if all its sweeps fit between two collections. */
#define RETRYING_NS (700 * NS_PER_MS)
/* Instead, if an attempt got through its first sweep. */
#define NEAR_MISS_RETRYING_NS (3 * NS_PER_S)
/* A heap is busy if a sweep finds so many changed references, and one for so many objects. */
#define BUSY_CHANGES 5000
#define OBJECTS_PER_BUSY_CHANGE 500
/* Fewer sweeps could not vouch for a busy heap. After the first time, it is tried with two. */
#define BUSY_ALL_SWEEPS_NS (2 * NS_PER_S)
/* The shares of the time for which it is tried. It counts as busy only if that shows by then. */
#define BUSY_SHARE 8
#define BUSY_NEAR_MISS_SHARE 4
#define MAX_RAW_BYTES (192 * MIB)
/* Sweeps get as long as the copy took, and at least this. Then only the hot chunks are read. */
#define LEAST_SWEEPING_NS (300 * NS_PER_MS)
/* One sweep will do if it finds no change and takes longer than this. */
#define LONG_SWEEP_NS (50 * NS_PER_MS)
/* Where more has changed, a burst would hardly be quicker than the next sweep. */
#define MAX_BURST_BYTES (16 * MIB)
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

/* For when no round can follow. */
static int fetch_all(struct snapshot *snapshot)
{
	return snapshot->sink ? snapshot->sink->fetch(snapshot->sink, &snapshot->roots, false) : 0;
}

/* Once a sink has enough, another round would only risk that. */
static bool may_take_round(const struct mender *mender)
{
	return !mender->snapshot->sink ||
	       (mender->snapshot->young_mode == YOUNG_COPIED && !mender->mending->is_enough);
}

static int fetch(struct mender *mender)
{
	struct snapshot *snapshot = mender->snapshot;

	return snapshot->sink ? snapshot->sink->fetch(snapshot->sink, &snapshot->roots,
						      may_take_round(mender)) :
				0;
}

/* Returns whether any reference is new. */
static int run_pass(struct mender *mender, enum pass_kind kind)
{
	struct copy_pass pass = *mender->model;

	pass.kind = kind;
	pass.work = mender->snapshot->segments->all;
	TRY(copy_pass_run(&pass));
	if (kind == mender->mending->sweep) {
		mender->mending->has_swept = true;
		mender->mending->is_mostly_hot =
			pass.changed_bytes > MAX(MAX_BURST_BYTES, pass.read_bytes / 3);
	}
	mender->mending->saw_changes |= pass.changed_bytes > 0;
	return pass.changed_bytes > 0;
}

/* Reads the new objects that the chunks lead to. Takes and returns what run_pass() does. */
static int fetch_after(struct mender *mender, int changed)
{
	TRY(changed);
	changed = fetch(mender) ?: changed;
	mender->mending->saw_changes |= changed > 0;
	return changed;
}

static int read_stacks(struct mender *mender, bool with_registers)
{
	return roots_add_stacks(&mender->snapshot->heap, with_registers, &mender->snapshot->roots);
}

/* What passes between a field and a stack needs reads of both that are close in time. */
static int burst(struct mender *mender)
{
	TRY(read_stacks(mender, false));
	return mender->mending->is_mostly_hot ? 0 : fetch_after(mender, run_pass(mender, PASS_HOT));
}

/* Goes on until the hot chunks rest, so that a change which was under way is seen whole. */
static int settle(struct mender *mender)
{
	uint64_t end_ns = time_now_ns() + MAX_SETTLING_NS;

	for (unsigned quiet = 0; quiet < QUIET_WAITS && time_now_ns() < end_ns;) {
		int changed;

		TRY(scan_sleep(mender->model->scan, WAIT_NS));
		changed = burst(mender);
		TRY(changed);
		quiet = changed ? 0 : quiet + 1;
	}
	return 0;
}

/* Ends a sweep. A queue needs a read of its head that comes after one of its first nodes. */
static int fetch_and_burst(struct mender *mender, int changed)
{
	struct mending *mending = mender->mending;

	TRY(fetch_after(mender, changed));
	mender->snapshot->is_in_last_sweep = false;
	mending->sweeps++;
	TRY(mending->saw_changes ? burst(mender) : 0);
	return 0;
}

/* Each step only adds to what there is, so a collection may cut it short once that is enough. */
static int improve(struct mender *mender)
{
	struct mending *mending = mender->mending;
	struct snapshot *snapshot = mender->snapshot;

	TRY(mending->listings <= 2 ? read_stacks(mender, true) : 0);
	while (mending->sweeps < mending->planned_sweeps) {
		bool is_last = mending->sweeps + 1 == mending->planned_sweeps;

		/* The last sweep is to find only what all else has missed. */
		if (is_last && mending->saw_changes)
			TRY(settle(mender));
		snapshot->is_in_last_sweep = is_last;
		mending->came_close |= mending->sweep == PASS_ALL;
		TRY(fetch_and_burst(mender, run_pass(mender, mending->sweep)));
		if (is_last && mending->saw_changes)
			TRY(read_stacks(mender, true));
		if (snapshot->copies_later_objects && mending->saw_changes &&
		    may_take_round(mender))
			return -E_NEXT_ROUND;
	}
	TRY(fetch_all(snapshot));
	return 0;
}

/* Leaves out the short-lived chunks, which are new after each collection. */
static size_t count_unswept(const struct snapshot *snapshot)
{
	size_t count = 0;

	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			count +=
				!(*spooled)->short_lived && chunk->hashed_bytes && !chunk->is_swept;
	return count;
}

static uint64_t count_hot_bytes(const struct snapshot *snapshot)
{
	uint64_t bytes = 0;

	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			bytes += chunk->heat || (*spooled)->short_lived ? chunk->hashed_bytes : 0;
	return bytes;
}

static uint64_t shared_ns_of(const struct scan_ctx *scan)
{
	return MIN(scan->limits->timeout_ns, MAX_SHARED_NS);
}

static uint64_t retrying_ns_of(const struct mending *mending, const struct scan_ctx *scan)
{
	if (!mending->is_busy)
		return mending->came_close ? NEAR_MISS_RETRYING_NS : RETRYING_NS;
	return shared_ns_of(scan) / (mending->came_close ? BUSY_NEAR_MISS_SHARE : BUSY_SHARE);
}

/* The first sweep may take many attempts, and goes on for as long as they get it further. */
static bool is_out_of_time(struct mender *mender, uint64_t now_ns)
{
	struct mending *mending = mender->mending;
	uint64_t shared_ns = shared_ns_of(mender->model->scan);
	size_t unswept = count_unswept(mender->snapshot);

	if (!mending->hot_attempts++ || unswept < mending->fewest_unswept) {
		mending->fewest_unswept = unswept;
		mending->advanced_ns = now_ns;
	}
	if (mending->hot_attempts <= MAX_HOT_ATTEMPTS)
		return false;
	if (mending->has_swept)
		return now_ns - mending->began_ns > shared_ns / SWEPT_SHARE;
	return now_ns - mending->began_ns > shared_ns / UNSWEPT_SHARE &&
	       now_ns - mending->advanced_ns > shared_ns / SWEPT_SHARE;
}

static enum pass_kind choose_sweep(struct mender *mender)
{
	struct mending *mending = mender->mending;
	const struct scan_ctx *scan = mender->model->scan;
	uint64_t now_ns = time_now_ns(), spent_ns = now_ns - mending->began_ns;
	uint64_t retrying_ns = retrying_ns_of(mending, scan);
	bool *gives_up = &mender->snapshot->is_mending_given_up;

	mending->planned_sweeps =
		SWEEPS - (mender->snapshot->raw.is_current && spent_ns > BUSY_ALL_SWEEPS_NS);
	if (!mending->began_ns) {
		mending->began_ns = now_ns;
		return PASS_ALL;
	}
	*gives_up = scan_urgency(scan) == HURRIED;
	if (spent_ns < retrying_ns)
		return PASS_ALL;
	if (mender->snapshot->raw.is_current ||
	    spent_ns < MAX(mending->began_ns - scan->began_ns, retrying_ns + LEAST_SWEEPING_NS))
		return PASS_UNSETTLED;
	*gives_up |= is_out_of_time(mender, now_ns);
	return PASS_HOT;
}

/* Makes room for raw copies if that is news, and there is time to begin anew. */
static bool turns_busy(struct mending *mending, const struct copy_pass *model)
{
	uint64_t cap = model->scan->limits->max_memory;
	uint64_t left = cap - MIN(cap, resident_own_bytes() + model->reserved_bytes);

	if (mending->is_busy ||
	    time_now_ns() - mending->began_ns > shared_ns_of(model->scan) / BUSY_SHARE ||
	    mending_most_changes(mending, model->snapshot) <
		    MAX(BUSY_CHANGES, mending->objects / OBJECTS_PER_BUSY_CHANGE))
		return false;
	raw_copy_make_room(&model->snapshot->raw, MIN(left / 4, MAX_RAW_BYTES),
			   model->listing->used);
	return mending->is_busy = true;
}

/*
 * What leaves a collection between the cut and the first read of its holder is lost, so the large
 * tables come first. Young objects that are in no chunk cannot wait either.
 */
static int begin(struct mender *mender)
{
	struct mending *mending = mender->mending;
	struct raw_copy *raw = &mender->snapshot->raw;
	uint64_t began_ns = time_now_ns();
	bool turned_busy;
	int changed;

	mending->saw_changes = raw->is_current;
	if (mender->snapshot->young_mode == YOUNG_FETCHED)
		TRY(fetch(mender));
	if (mending->sweep == PASS_ALL)
		TRY(run_pass(mender, PASS_ARRAYS));
	changed = run_pass(mender, raw->is_current ? PASS_UNREAD : mending->sweep);
	if (raw->is_current)
		mending->is_mostly_hot = count_hot_bytes(mender->snapshot) > MAX_BURST_BYTES;
	raw_copy_drop(raw);
	turned_busy = turns_busy(mending, mender->model);
	mending->came_close |= mending->is_busy && changed >= 0;
	if (turned_busy)
		return -EBUSY;
	TRY(fetch_and_burst(mender, changed));
	if (!mending->saw_changes && time_now_ns() - began_ns > LONG_SWEEP_NS)
		mending->sweeps = SWEEPS;
	return 0;
}

/* Returns whether there is anything to mend, and time for it. */
static bool choose_mending(struct mender *mender)
{
	const struct copy_pass *model = mender->model;
	bool is_still = scan_is_frozen(model->scan) || model->listing->is_in_marking;

	mender->snapshot->whole_sweeps = is_still ? SWEEPS : 0;
	if (is_still)
		return false;
	mender->mending->sweep = choose_sweep(mender);
	return !mender->snapshot->is_mending_given_up;
}

int mend(struct mending *mending, const struct copy_pass *model)
{
	struct mender mender = { mending, model, model->snapshot };
	struct snapshot *snapshot = model->snapshot;
	int ret;

	if (!mending->listings++) {
		if (!choose_mending(&mender)) {
			TRY(fetch_all(snapshot));
			return 0;
		}
		TRY(begin(&mender));
		if (snapshot->copies_later_objects)
			return -E_NEXT_ROUND;
	}
	mending->is_enough = mending->sweep != PASS_ALL;
	ret = improve(&mender);
	snapshot->is_in_last_sweep = false;
	if (ret < 0)
		return ret == -EBUSY && mending->is_enough ? 0 : ret;
	snapshot->whole_sweeps = mending->sweep == PASS_ALL ? mending->sweeps : 0;
	return 0;
}

uint64_t mending_most_changes(const struct mending *mending, const struct snapshot *snapshot)
{
	uint64_t changed = snapshot->changed_references;

	return MAX(mending->most_changed_references, changed);
}

bool mending_takes_raw_copies(const struct mending *mending, const struct scan_ctx *scan)
{
	uint64_t last_ns =
		retrying_ns_of(mending, scan) + (mending->came_close ? NEAR_MISS_RETRYING_NS : 0);

	return mending->is_busy && time_now_ns() - mending->began_ns < last_ns;
}

static enum raw_rank rank_of(const struct chunk *chunk)
{
	if (chunk->array.class)
		return chunk->hashed_bytes ? RAW_ARRAY : RAW_COLD;
	if (chunk->heat)
		return RAW_HOT;
	return chunk->is_swept ? RAW_COLD : RAW_UNKNOWN;
}

void mending_before_cut(struct mending *mending, const struct copy_pass *model)
{
	struct snapshot *snapshot = model->snapshot;

	if (!mending_takes_raw_copies(mending, model->scan) || model->listing->is_in_marking)
		return;
	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			if (!(*spooled)->short_lived)
				raw_copy_rank(&snapshot->raw,
					      (struct address_range){ chunk->from.at, chunk->end },
					      rank_of(chunk));
	snapshot->segments->bytes_read +=
		raw_copy_take(&snapshot->raw, model->scan, model->listing);
}

void mending_restart(struct mending *mending, struct snapshot *snapshot)
{
	mending->most_changed_references = mending_most_changes(mending, snapshot);
	snapshot->changed_references = 0;
	mending->sweeps = mending->listings = 0;
	mending->saw_changes = mending->is_mostly_hot = mending->is_enough = false;
}
