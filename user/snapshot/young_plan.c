#include "snapshot/young_plan.h"

#include "census/short_lived.h"
#include "heap/scan_listing.h"

/*
 * A round is futile if it copies next to nothing that lasts. After a few, half of the rounds follow
 * references to the young objects, which is quicker where most are garbage.
 */
#define ROUNDS_BEFORE_FETCHING 4
/*
 * The chunks are sealed if for so many rounds, and a share of the time, there was no getting
 * through those that point to young objects; or after a larger share without a whole snapshot.
 */
#define ROUNDS_BEFORE_SEALING 20
#define STUCK_SHARE 10
#define FUTILE_SHARE 3
/*
 * Gaps can be too short even for the census of a round, or for one chunk. So a mode is also given
 * up after a trial in which the work did not get this much further.
 */
#define TRIAL_BYTES (48 * MIB)
#define LOOK_EVERY_NS (200 * NS_PER_MS)

/* Adds a round, and tells whether the streak has gone on for too long. */
static bool goes_on(struct streak *streak, uint64_t limit_ns)
{
	uint64_t now_ns = time_now_ns();

	if (!streak->rounds++)
		streak->since_ns = now_ns;
	return streak->rounds >= ROUNDS_BEFORE_SEALING && now_ns - streak->since_ns > limit_ns;
}

static void begin_sealing(struct young_plan *plan)
{
	plan->mode = YOUNG_SEALED;
	plan->trial_ns = 0;
}

void young_plan_after_round(struct young_plan *plan, const struct snapshot *snapshot,
			    const struct heap_listing *listing, uint64_t timeout_ns)
{
	const struct segments *segments = snapshot->segments;
	bool has_short_lived = false, is_too_long;
	uint64_t lasting_bytes = 0;

	if (plan->mode >= YOUNG_SEALED || listing->is_in_marking)
		return;
	vec_for_each(region, &listing->regions)
		has_short_lived |= region->short_lived;
	vec_for_each(spooled, &segments->all) {
		for (size_t i = 0; !(*spooled)->short_lived && i < (*spooled)->chunks.len; i++)
			lasting_bytes += chunk_spooled_bytes(&(*spooled)->chunks.items[i]);
	}
	if (lasting_bytes > plan->most_lasting_bytes + plan->most_lasting_bytes / 64) {
		plan->most_lasting_bytes = lasting_bytes;
		plan->futile.rounds = plan->stuck.rounds = 0;
	}
	if (segments->lasting_moved)
		plan->stuck.rounds = 0;
	is_too_long = goes_on(&plan->futile, timeout_ns / FUTILE_SHARE);
	is_too_long |= goes_on(&plan->stuck, timeout_ns / STUCK_SHARE);
	if (!has_short_lived || plan->futile.rounds <= ROUNDS_BEFORE_FETCHING)
		plan->mode = YOUNG_COPIED;
	else if (is_too_long)
		begin_sealing(plan);
	else /* Not in turn: a cycle may have two quiet stretches, and only one be long enough. */
		plan->mode = hash_word(plan->futile.rounds) >> 63 ? YOUNG_FETCHED : YOUNG_COPIED;
}

/* A lasting byte counts once when the census has walked it, and again when it is copied. */
static uint64_t count_done_bytes(const struct young_plan *plan, const struct segments *segments,
				 const struct heap_listing *listing, const heap_counts *all)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < all->len; i++)
		vec_for_each(segment, &all->items[i].segments)
			if (!listing->regions.items[i].short_lived)
				bytes += segment->end - segment->start;
	vec_for_each(spooled, &segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			if (!(*spooled)->short_lived && !chunk->due &&
			    !(plan->mode == YOUNG_SEALED && chunk_lacks_seal(chunk)))
				bytes += chunk->end - chunk->from.at;
	return bytes;
}

/* Begins another trial if this one has got far enough. */
static bool has_failed_trial(struct young_plan *plan, const struct segments *segments,
			     const struct heap_listing *listing, const heap_counts *all)
{
	uint64_t now_ns = time_now_ns(), collections = listing->counters.collections, done, left;

	if (plan->trial_ns && now_ns - plan->looked_ns < LOOK_EVERY_NS)
		return false;
	plan->looked_ns = now_ns;
	done = count_done_bytes(plan, segments, listing, all);
	left = 2 * listing->used - MIN(done, 2 * listing->used);
	if (plan->trial_ns && done <= plan->trial_done_bytes + MIN(left, TRIAL_BYTES))
		return short_lived_fit_no_gap(listing, now_ns - plan->trial_ns,
					      collections - plan->trial_collections);
	plan->trial_ns = now_ns;
	plan->trial_collections = collections;
	plan->trial_done_bytes = done;
	return false;
}

/* Sealed chunks point to copies of young objects, which go now. */
static void leave_young_out(struct young_plan *plan, struct segments *segments)
{
	plan->mode = YOUNG_LEFT_OUT;
	vec_for_each(spooled, &segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			if (chunk->is_sealed)
				chunk_clear(chunk);
}

void young_plan_before_round(struct young_plan *plan, struct snapshot *snapshot,
			     const struct heap_listing *listing, const heap_counts *all)
{
	/* After a full collection the young regions are as full of live objects as the others. */
	if (listing->is_in_marking) {
		*plan = (struct young_plan){ YOUNG_COPIED };
		return;
	}
	if (plan->mode == YOUNG_LEFT_OUT || !gc_is_readable_in_collections(snapshot->heap.gc) ||
	    !has_failed_trial(plan, snapshot->segments, listing, all))
		return;
	if (plan->mode == YOUNG_SEALED || !snapshot->sink)
		leave_young_out(plan, snapshot->segments);
	else
		begin_sealing(plan);
}

int young_plan_verify_lasting(struct scan_ctx *scan, const struct heap_listing *listing)
{
	struct heap_listing later = { 0 };
	struct region_index index;
	struct error unused;
	int ret = 0;

	/* If that fails for good, the next round's listing tells why. */
	if (scan_list_heap(scan, &later, &unused) < 0)
		return -EBUSY;
	index = region_index_of(&later);
	vec_for_each(region, &listing->regions)
		if (!region->short_lived &&
		    region_index_find_unmoved(&index, region->start, region->stamp) == NO_REGION)
			ret = -EBUSY;
	region_index_free(&index);
	vec_free(&later.regions);
	return ret;
}
