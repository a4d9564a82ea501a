/* The fast walk, which takes several stretches in step and checks each only at its end. */
#include "census/walk_steps.h"

/* Returns 1 if the walk has a fresh stretch from `next` to `stop`, and 0 at its end. */
static int refill(struct walker *walker, struct walk *walk)
{
	if (walk->next) {
		walk->at = walk->copy_start + (walk->next - walk->copy);
		if (walk->broken || walk->at > walk_limit(walk))
			return -EBADMSG;
	}
	if (!walk_pass_holes(walker, walk))
		return 0;
	TRY(walk_head(walker, walk, &walk->next));
	walk->stop = walk->copy + (MIN(walk->copy_end, walk->to) - walk->copy_start);
	return 1;
}

/* Takes an object that step_routinely() would not. Returns false if it is none. */
static bool step_slowly(struct walker *walker, struct walk *walk)
{
	struct sized object = walker_size_of(walker, walk->next);

	walk->broken = !object.bytes;
	if (!walk->broken)
		walker_count(walker, walk, object);
	walk->next += object.bytes;
	return !walk->broken;
}

/* One walk's part of step_routinely(). */
struct stride {
	const uint8_t *next, *stop;
	uint64_t *counts;
	struct walk *walk;
};

hot bool step(const struct object_layout *layout, const struct class_cache *cache,
	      struct stride *stride)
{
	const struct cached_class *entry;
	struct sized object;

	if (unlikely(stride->next >= stride->stop))
		return false;
	entry = class_cache_find(cache, object_key(layout, stride->next));
	if (unlikely(!entry))
		return false;
	object = (struct sized){ entry->id, cached_size(entry, layout, stride->next) };
	stride->next += object.bytes;
	walk_add_to_count(stride->walk, stride->counts + (size_t)object.id * LANES, object);
	return true;
}

/* Written out for each lane, since GCC does not unroll a loop that has another in it. */
#define STEP(i) step(&layout, &cache, &all[halted = (i)])
_Static_assert(LANES == 8, "step_routinely() names each lane");

/*
 * The census spends its time here. Returns the index of a walk that has used up its copy, or has
 * come to a class that is not in the cache.
 */
static size_t step_routinely(struct walker *walker, struct walk **walks, size_t walk_count)
{
	const struct object_layout layout = walker->layout;
	const struct class_cache cache = walker->cache;
	struct stride all[LANES] = { 0 };
	size_t halted;

	for (size_t i = 0; i < walk_count; i++)
		all[i] = (struct stride){ walks[i]->next, walks[i]->stop,
					  &walker->counts[0][walks[i]->lane], walks[i] };
	if (walk_count == LANES)
		while (STEP(0) && STEP(1) && STEP(2) && STEP(3) && STEP(4) && STEP(5) && STEP(6) &&
		       STEP(7))
			;
	else
		for (size_t i = 0; STEP(i);)
			i = i + 1 == walk_count ? 0 : i + 1;
	for (size_t i = 0; i < walk_count; i++)
		walks[i]->next = all[i].next;
	return halted;
}

int walk_in_step(struct walker *walker, struct walk **walks, size_t walk_count, size_t *ended)
{
	int ret = 1;

	while (ret > 0) {
		struct walk *walk;

		*ended = step_routinely(walker, walks, walk_count);
		walk = walks[*ended];
		if (walk->next >= walk->stop || !step_slowly(walker, walk))
			ret = refill(walker, walk);
	}
	return ret;
}
