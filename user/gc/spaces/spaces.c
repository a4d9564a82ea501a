#include "gc/spaces/spaces.h"

#include "hotspot/perf_data.h"

#define FIRST_JDK_WITH_SPLIT_PAUSE 22

int spaces_open(struct gc *gc, struct error *err)
{
	if (gc->vm->jdk >= FIRST_JDK_WITH_SPLIT_PAUSE)
		spaces_of(gc)->cause = perf_data_find(gc->vm, "sun.gc.cause");
	return pauses_open(gc->vm, &spaces_of(gc)->pauses, err);
}

int spaces_extent(const struct spaces *spaces, vaddr_t space, struct extent *extent)
{
	/* The top before the end: a space can grow outside a pause, and then be filled. */
	TRY(mem_gather(spaces->gc.vm->mem,
		       (struct mem_span[]){ MEM_SPAN(space + spaces->at.bottom, extent->bottom),
					    MEM_SPAN(space + spaces->at.top, extent->top),
					    MEM_SPAN(space + spaces->at.end, extent->end) },
		       3));
	return spaces->pauses.heap_start <= extent->bottom && extent->bottom <= extent->top &&
			       extent->top <= extent->end &&
			       extent->end <= spaces->pauses.heap_end ?
		       0 :
		       -EBADMSG;
}

int spaces_follow(const struct spaces *spaces, vaddr_t pointer, struct extent *extent)
{
	vaddr_t space;

	TRY(mem_u64(spaces->gc.vm->mem, pointer, &space));
	return spaces_extent(spaces, space, extent);
}

/* A young collection only adds to the top of an old space, even when its promotion fails. */
static uint64_t stamp_of(bool young, struct pause_count count)
{
	return hash_mix(hash_word(count.marking),
			(young ? (uint64_t)count.all << 32 : 0) | count.full);
}

struct space spaces_add(struct heap_listing *listing, const char *name, uint8_t generation,
			struct extent extent, struct pause_count count)
{
	bool young = generation + 1U < listing->generation_count;

	/* Threads allocate in the old space and the survivors too, what eden has no room for. */
	if (extent.top > extent.bottom)
		vec_push(&listing->regions,
			 (struct region){ .start = extent.bottom,
					  .end = extent.end,
					  .top = extent.top,
					  .stamp = stamp_of(young, count),
					  .kind = name,
					  .generation = generation,
					  .short_lived = young,
					  .allocating = true,
					  .splittable = true,
					  .has_hidden_dead = generation == OLD });
	return (struct space){ name,
			       extent.bottom,
			       extent.end,
			       .used = extent.top - extent.bottom,
			       .capacity = extent.end - extent.bottom,
			       .largest_free = extent.end - extent.top };
}

int spaces_add_young(const struct spaces *spaces, int which, struct pause_count count,
		     struct heap_listing *listing)
{
	static const char *const names[] = { "eden", "from", "to" };
	struct extent extent;

	TRY(spaces_follow(spaces, spaces->generations[YOUNG] + spaces->at.young_spaces[which],
			  &extent));
	listing->generations[YOUNG].spaces[which] =
		spaces_add(listing, names[which], YOUNG, extent, count);
	return 0;
}

void spaces_total_young(struct heap_listing *listing)
{
	struct generation *young = &listing->generations[YOUNG];

	young->whole = (struct space){ "young" };
	young->space_count = NR_YOUNG_SPACES;
	/* The JVM leaves out to-space. It holds objects only after a promotion has failed. */
	for (int i = 0; i < NR_YOUNG_SPACES && (i != TO || young->spaces[i].used); i++) {
		young->whole.used += young->spaces[i].used;
		young->whole.capacity += young->spaces[i].capacity;
		young->whole.largest_free =
			MAX(young->whole.largest_free, young->spaces[i].largest_free);
	}
}

int spaces_add_old(const struct spaces *spaces, struct pause_count count,
		   struct heap_listing *listing)
{
	struct extent extent;

	TRY(spaces_follow(spaces, spaces->generations[OLD] + spaces->at.old_space, &extent));
	listing->generations[OLD] =
		(struct generation){ spaces_add(listing, "old", OLD, extent, count), count.full };
	return 0;
}

/*
 * The present cause and the last one follow the two counts. Only with PerfData is the last one kept
 * up, so without it that stays at this build's number for no collection.
 */
static int causes_agree(const struct spaces *spaces)
{
	const struct vm *vm = spaces->gc.vm;
	uint32_t causes[2];

	TRY(mem_read(vm->mem, vm->heap + spaces->pauses.count + PAUSE_COUNT_BYTES, causes,
		     sizeof(causes)));
	return causes[0] == causes[1] ? 0 : -EBUSY;
}

/*
 * A failed promotion leaves some objects in two places until the full collection that follows.
 * After JDK 21 no collection is active for an instant between the two, but the cause stays set.
 */
static int outside_collection(const struct spaces *spaces)
{
	char cause[sizeof("No GC")];

	if (spaces->gc.vm->jdk < FIRST_JDK_WITH_SPLIT_PAUSE)
		return 0;
	if (!spaces->cause)
		return vm_flag_is_on(spaces->gc.vm, "UsePerfData") ? 0 : causes_agree(spaces);
	TRY(mem_read(spaces->gc.vm->mem, spaces->cause, cause, sizeof(cause)));
	/* It is empty until the first collection. */
	return !cause[0] || !memcmp(cause, "No GC", sizeof(cause)) ? 0 : -EBUSY;
}

int spaces_list_heap(struct gc *gc, spaces_lister *list, struct heap_listing *listing,
		     struct error *err)
{
	struct spaces *spaces = spaces_of(gc);
	struct pause_count count;
	int ret;

	TRY(pauses_quiet(gc->vm, &spaces->pauses, &count));
	listing->is_in_marking = count.marking;
	TRY(count.marking ? 0 : outside_collection(spaces));
	listing->generation_count = spaces->generations[OLD] ? 2 : 1;
	ret = pauses_confirm(gc->vm, &spaces->pauses, count, list(spaces, count, listing));
	for (size_t i = 0; i < listing->generation_count; i++) {
		listing->used += listing->generations[i].whole.used;
		listing->capacity += listing->generations[i].whole.capacity;
	}
	listing->max_capacity = spaces->pauses.heap_end - spaces->pauses.heap_start;
	return ret == -EBADMSG ? vm_unknown_layout(gc->vm, "the heap's spaces", err) : ret;
}

int spaces_counters(struct gc *gc, struct gc_counters *counters)
{
	struct pause_count count;

	TRY(pauses_peek(gc->vm, &spaces_of(gc)->pauses, &count));
	*counters = (struct gc_counters){ count.all };
	return 0;
}

int spaces_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	struct pause_count count;

	(void)guard;
	TRY(pauses_quiet(gc->vm, &spaces_of(gc)->pauses, &count));
	return stamp_of(region->short_lived, count) == region->stamp ? 0 : -ESTALE;
}

/* There is no map to give, but a space that has moved need not be copied to find that out. */
int spaces_objects(struct gc *gc, const struct region *region, enum urgency urgency,
		   struct object_map *map)
{
	(void)urgency;
	return spaces_verify(gc, region, map->guard);
}

int spaces_move_seq(struct gc *gc, uint64_t *move_seq)
{
	return pauses_move_seq(gc->vm, &spaces_of(gc)->pauses, move_seq);
}
