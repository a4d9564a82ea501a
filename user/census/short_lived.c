#include "census/short_lived.h"

#include "base/time.h"

#define SMALL_SHARE 10
#define LEAST_WAIT_NS (1500 * NS_PER_MS)
#define LONGEST_CYCLE_NS (6 * NS_PER_MS)
/* A mixed collection replaces an old region too, but not this often in one scan. */
#define MANY_CHANGES 3ULL
#define CHANGES_MASK 3ULL

void short_lived_mark_humongous(struct region_history *history, struct heap_listing *listing)
{
	bool is_first = !history->first_humongous.len;

	map_at(&history->first_humongous, 1);
	vec_for_each(region, &listing->regions) {
		uint64_t key = hash_mix(hash_word(region->start), region->stamp) | 1;

		if (region->humongous && is_first)
			map_at(&history->first_humongous, key);
		region->short_lived |=
			region->humongous && !map_find(&history->first_humongous, key);
	}
}

static bool is_replaced_again(struct region_history *history, const struct region *region)
{
	uint64_t *seen = map_at(&history->stamps, region->start | 1);
	uint64_t changes = *seen & CHANGES_MASK;

	if (!((*seen ^ region->stamp) & ~CHANGES_MASK))
		return false;
	*seen = (region->stamp & ~CHANGES_MASK) | MIN(changes + 1, MANY_CHANGES);
	return changes == MANY_CHANGES;
}

void short_lived_mark_replaced(struct region_history *history, struct heap_listing *listing)
{
	autovec VEC(struct region *) replaced = { 0 };
	uint64_t bytes = 0;

	vec_for_each(region, &listing->regions)
		if (!region->short_lived && !region->allocating &&
		    is_replaced_again(history, region)) {
			vec_push(&replaced, region);
			bytes += region->top - region->start;
		}
	/* A full collection replaces them all, and tells nothing about any one of them. */
	if (bytes > listing->used / SMALL_SHARE)
		map_free(&history->stamps);
	else
		vec_for_each(region, &replaced)
			(*region)->short_lived = true;
}

uint64_t short_lived_bytes(const struct heap_listing *listing)
{
	uint64_t bytes = 0;

	vec_for_each(region, &listing->regions)
		bytes += region->short_lived ? region->top - region->start : 0;
	return bytes;
}

bool short_lived_fit_no_gap(const struct heap_listing *listing, uint64_t ns, uint64_t collections)
{
	return ns >= LEAST_WAIT_NS && collections >= ns / LONGEST_CYCLE_NS &&
	       short_lived_bytes(listing) <= listing->used / SMALL_SHARE;
}

void region_history_free(struct region_history *history)
{
	map_free(&history->first_humongous);
	map_free(&history->stamps);
}
