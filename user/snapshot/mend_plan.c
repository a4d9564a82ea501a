#include "snapshot/mend_plan.h"

#include "base/random.h"
#include "target/resident.h"

/* For so long, an attempt counts only if all its sweeps fit between two collections. */
#define RETRYING_NS (700 * NS_PER_MS)
/*
 * A concurrent collection can take all that time, and the attempt straight after it has the best
 * chance. So the first few are whole in any case, for up to a share of the time.
 */
#define WHOLE_ATTEMPTS 3
#define WHOLE_ATTEMPTS_SHARE 10
/* Instead of the first limit, if an attempt got through its first sweep. */
#define NEAR_MISS_RETRYING_NS (3 * NS_PER_S)
/* A heap is busy if a sweep finds so many changed references, and one for so many objects. */
#define BUSY_CHANGES 5000
#define OBJECTS_PER_BUSY_CHANGE 500
#define MAX_RAW_BYTES (192 * MIB)
/* From then on, two sweeps have to do if the first is of a raw copy. */
#define ALL_SWEEPS_NS (2 * NS_PER_S)
/*
 * Only whole sweeps can vouch for a busy heap, and a small one may well get a gap for them. So it
 * is tried for a share of the time, in place of the first two limits above.
 */
#define SMALL_HEAP_RAW_COPIES 4
#define BUSY_SHARE 8
#define BUSY_NEAR_MISS_SHARE 4
/* Sweeps get as long as the copy took, and at least this. Then only the hot chunks are read. */
#define LEAST_SWEEPING_NS (300 * NS_PER_MS)
/* After so many attempts at that, and a share of the time, the copies so far have to do. */
#define MAX_HOT_ATTEMPTS 32
#define UNSWEPT_SHARE 4
#define SWEPT_SHARE 20
#define MAX_SHARED_NS (60 * NS_PER_S)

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

static uint64_t shared_ns_of(const struct scan_ctx *scan)
{
	return MIN(scan->limits->timeout_ns, MAX_SHARED_NS);
}

static uint64_t retrying_ns_of(const struct mending *mending, const struct scan_ctx *scan)
{
	if (!mending->waits_for_gap)
		return mending->came_close ? NEAR_MISS_RETRYING_NS : RETRYING_NS;
	return shared_ns_of(scan) / (mending->came_close ? BUSY_NEAR_MISS_SHARE : BUSY_SHARE);
}

/* The first sweep may take many attempts, and goes on for as long as they get it further. */
static bool is_out_of_time(struct mending *mending, const struct copy_pass *model, uint64_t now_ns)
{
	uint64_t shared_ns = shared_ns_of(model->scan);
	size_t unswept = count_unswept(model->snapshot);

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

enum pass_kind mending_choose_sweep(struct mending *mending, const struct copy_pass *model)
{
	const struct scan_ctx *scan = model->scan;
	uint64_t now_ns = time_now_ns(), spent_ns = now_ns - mending->began_ns;
	uint64_t retrying_ns = retrying_ns_of(mending, scan);
	bool *gives_up = &model->snapshot->is_mending_given_up;

	mending->planned_sweeps =
		SWEEPS - (model->snapshot->raw.is_current && spent_ns > ALL_SWEEPS_NS);
	if (!mending->attempts++) {
		mending->began_ns = now_ns;
		mending->random = random_seed();
		return PASS_ALL;
	}
	*gives_up = scan_urgency(scan) == HURRIED;
	if (spent_ns < retrying_ns || (mending->attempts <= WHOLE_ATTEMPTS &&
				       spent_ns < shared_ns_of(scan) / WHOLE_ATTEMPTS_SHARE))
		return PASS_ALL;
	if (model->snapshot->raw.is_current ||
	    spent_ns < MAX(mending->began_ns - scan->began_ns, retrying_ns + LEAST_SWEEPING_NS))
		return PASS_UNSETTLED;
	*gives_up |= is_out_of_time(mending, model, now_ns);
	return PASS_HOT;
}

uint64_t mending_most_changes(const struct mending *mending, const struct snapshot *snapshot)
{
	uint64_t changed = snapshot->changed_references;

	return MAX(mending->most_changed_references, changed);
}

bool mending_turns_busy(struct mending *mending, const struct copy_pass *model)
{
	uint64_t cap = model->scan->limits->max_memory, left, room;
	bool is_small;

	if (mending->is_busy || model->snapshot->young_mode != YOUNG_COPIED ||
	    mending_most_changes(mending, model->snapshot) <
		    MAX(BUSY_CHANGES, mending->objects / OBJECTS_PER_BUSY_CHANGE))
		return false;
	left = cap - MIN(cap, resident_own_bytes() + model->reserved_bytes);
	room = MIN(left / 4, MAX_RAW_BYTES);
	is_small = model->listing->used <= SMALL_HEAP_RAW_COPIES * room;
	if (time_now_ns() - mending->began_ns >
	    (is_small ? shared_ns_of(model->scan) / BUSY_SHARE : RETRYING_NS))
		return false;
	raw_copy_make_room(&model->snapshot->raw, room, model->listing->used);
	mending->waits_for_gap = is_small;
	mending->is_busy = true;
	return true;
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
	snapshot->changed_references = snapshot->changed_before_reading = 0;
	mending->sweeps = mending->listings = 0;
	mending->saw_changes = mending->is_mostly_hot = mending->is_enough = false;
}
