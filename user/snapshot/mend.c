#include "snapshot/mend.h"

#include "base/random.h"
#include "heap/scan_wait.h"

/* One sweep will do if it finds no change and takes longer than this. */
#define LONG_SWEEP_NS (50 * NS_PER_MS)
/* Where more has changed, a burst would hardly be quicker than the next sweep. */
#define MAX_BURST_BYTES (16 * MIB)
/* A thread that was rehashing a table may have to wait for a core before it goes on. */
#define WAIT_NS (4 * NS_PER_MS)
#define QUIET_WAITS 4
#define MAX_SETTLING_NS (64 * NS_PER_MS)
/* Each sweep misses what moves between two holders one time in four, so quick ones are repeated. */
#define SPARE_SWEEPS 3
#define MAX_SPARE_SWEEPING_NS (120 * NS_PER_MS)

struct mender {
	struct mending *mending;
	const struct copy_pass *model;
	struct snapshot *snapshot;
};

/* Once a sink has enough, another round would only risk that. */
static bool may_take_round(const struct mender *mender)
{
	return !mender->snapshot->sink ||
	       (mender->snapshot->young_mode == YOUNG_COPIED && !mender->mending->is_enough);
}

/* The sink may decline only if a round can follow. */
static int fetch(struct snapshot *snapshot, bool may_decline)
{
	return snapshot->sink ?
		       snapshot->sink->fetch(snapshot->sink, &snapshot->roots, may_decline) :
		       0;
}

/*
 * In a fixed order, the time between the reads of two holders is always about the same. What moves
 * between them in step with that would escape every other sweep. The caller frees the list.
 */
static spooled_list in_random_order(const spooled_list *all, uint64_t *random)
{
	spooled_list list = { 0 };

	vec_for_each(spooled, all) {
		size_t at = (size_t)(random_share(random) * (double)(list.len + 1));

		vec_push(&list, *spooled);
		*vec_last(&list) = list.items[at];
		list.items[at] = *spooled;
	}
	return list;
}

/* Returns whether any reference is new. */
static int run_pass(struct mender *mender, enum pass_kind kind)
{
	struct copy_pass pass = *mender->model;
	uint64_t began_ns = time_now_ns();
	autovec spooled_list work =
		in_random_order(&mender->snapshot->segments->all, &mender->mending->random);

	pass.kind = kind;
	pass.work = work;
	TRY(copy_pass_run(&pass));
	if (kind == mender->mending->sweep) {
		mender->mending->has_swept = true;
		mender->mending->sweep_ns = time_now_ns() - began_ns;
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
	changed = fetch(mender->snapshot, may_take_round(mender)) ?: changed;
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
	TRY(fetch(snapshot, false));
	return 0;
}

/* They only add references to objects that are there already, so a collection may cut them short.
 */
static int sweep_while_quick(struct mender *mender)
{
	struct snapshot *snapshot = mender->snapshot;
	uint64_t count = MIN(SPARE_SWEEPS, MAX_SPARE_SWEEPING_NS / (mender->mending->sweep_ns + 1));
	int ret = 0;

	snapshot->is_in_last_sweep = snapshot->is_in_spare_sweep = true;
	while (count-- && ret >= 0)
		ret = run_pass(mender, PASS_ALL);
	snapshot->is_in_last_sweep = snapshot->is_in_spare_sweep = false;
	return ret == -EBUSY ? 0 : MIN(ret, 0);
}

static uint64_t count_hot_bytes(const struct snapshot *snapshot)
{
	uint64_t bytes = 0;

	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			bytes += chunk->heat || (*spooled)->short_lived ? chunk->hashed_bytes : 0;
	return bytes;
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
		TRY(fetch(mender->snapshot, may_take_round(mender)));
	if (mending->sweep == PASS_ALL)
		TRY(run_pass(mender, PASS_ARRAYS));
	changed = run_pass(mender, raw->is_current ? PASS_UNREAD : mending->sweep);
	if (raw->is_current)
		mending->is_mostly_hot = count_hot_bytes(mender->snapshot) > MAX_BURST_BYTES;
	raw_copy_drop(raw);
	turned_busy =
		(changed >= 0 || changed == -EBUSY) && mending_turns_busy(mending, mender->model);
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
	mender->mending->sweep = mending_choose_sweep(mender->mending, model);
	return !mender->snapshot->is_mending_given_up;
}

int mend(struct mending *mending, const struct copy_pass *model)
{
	struct mender mender = { mending, model, model->snapshot };
	struct snapshot *snapshot = model->snapshot;
	int ret;

	if (!mending->listings++) {
		if (!choose_mending(&mender)) {
			TRY(fetch(snapshot, false));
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
	return snapshot->whole_sweeps && mending->saw_changes && !mending->is_busy ?
		       sweep_while_quick(&mender) :
		       0;
}
