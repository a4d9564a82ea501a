/* The G1 back end. */
#include "gc/g1/g1.h"
#include "gc/side_tables.h"

#include "hotspot/perf_data.h"

#define FIRST_JDK_WITH_CONCURRENT_MANAGER 20

enum { YOUNG, OLD };

static int g1_open(struct gc *gc, struct error *err)
{
	struct g1 *g1 = g1_of(gc);

	pthread_mutex_init(&g1->lock, NULL);
	gc->hides_pauses_from_usdt = gc->vm->jdk < FIRST_JDK_WITH_CONCURRENT_MANAGER;
	g1->young_count = perf_data_find(gc->vm, "sun.gc.collector.0.invocations");
	TRY(pauses_open(gc->vm, &g1->pauses, err));
	/* JDK 8 uses Serial's full collection. Later the second phase writes only mark words. */
	pauses_offer_markings(gc, &g1->pauses, gc->vm->jdk == 8 ? '1' : '2');
	return g1_table_open(g1, err);
}

static void g1_close(struct gc *gc)
{
	struct g1 *g1 = g1_of(gc);

	free(g1->table.objects.items);
	free(g1->table.records);
	free(g1->seen);
}

static void g1_probes(struct gc *gc, bool recording, struct probe_set *set)
{
	const struct g1 *g1 = g1_of(gc);
	const struct vm *vm = gc->vm;
	bool unbracketed = recording && vm->jdk < FIRST_JDK_WITH_CONCURRENT_MANAGER;
	struct lull_site marking = { unbracketed ? RECORD_GC_BEGIN : RECORD_NONE, SUBJECT_PAUSE,
				     .epoch = EPOCH_METADATA };

	set->layout = (struct lull_layout){ .heap_base = g1->pauses.heap_start,
					    .granule_shift = __builtin_ctzll(g1->region_bytes),
					    .region_bottom = g1->at.bottom,
					    .region_tag = g1->at.tag };
	probe_set_add(
		set, vm_first_present(vm, "HeapRegion::hr_clear", "G1HeapRegion::hr_clear"),
		(struct lull_site){ recording ? RECORD_PAGE_FREE : RECORD_NONE, SUBJECT_REGION });
	/* A region whose evacuation failed loses objects without being freed. */
	probe_set_add(set,
		      vm_first_present(vm, "HeapRegion::note_self_forwarding_removal_start",
				       vm_first_present(vm, "HeapRegion::handle_evacuation_failure",
							"G1HeapRegion::handle_evacuation_failure")),
		      (struct lull_site){ RECORD_NONE, SUBJECT_REGION });
	probe_set_add(set,
		      vm_first_present(vm, "ConcurrentMark::checkpointRootsFinal",
				       "G1ConcurrentMark::remark"),
		      marking);
	probe_set_add(set,
		      vm_first_present(vm, "ConcurrentMark::cleanup", "G1ConcurrentMark::cleanup"),
		      marking);
	if (unbracketed)
		probe_set_add(set, "SafepointSynchronize::end",
			      (struct lull_site){ RECORD_GC_END, SUBJECT_PAUSE });
}

static int g1_counters(struct gc *gc, struct gc_counters *counters)
{
	struct pause_count count;

	TRY(pauses_peek(gc->vm, &g1_of(gc)->pauses, &count));
	/* Without probes, a marking shows in the stamps of regions where it found garbage. */
	*counters = (struct gc_counters){ count.all, clock_epoch(&gc->clock, EPOCH_METADATA) };
	return 0;
}

static void g1_tick(struct gc *gc)
{
	struct g1 *g1 = g1_of(gc);
	struct pause_count count;

	pthread_mutex_lock(&g1->lock);
	/* A look that fails is made up for by the next, or counts as missed. */
	if (!g1_counts_frees(g1) && pauses_quiet(gc->vm, &g1->pauses, &count) == 0 &&
	    count.all != g1->table.pauses.all)
		(void)!g1_observe(g1);
	pthread_mutex_unlock(&g1->lock);
}

static struct region describe_region(const struct g1 *g1, size_t index, enum g1_kind kind)
{
	static const char *const names[] = { [G1_EDEN] = "eden",
					     [G1_SURVIVOR] = "survivor",
					     [G1_HUMONGOUS] = "humongous",
					     [G1_OLD] = "old",
					     [G1_ARCHIVE] = "archive" };
	const uint8_t *record = g1_record(g1, index);
	bool young = kind == G1_EDEN || kind == G1_SURVIVOR;

	return (struct region){
		.start = g1_bottom(g1, index),
		.end = g1_bottom(g1, index + 1),
		.top = load_u64(record, g1->at.top),
		.stamp = g1_stamp(g1, index, record, g1->table.pauses),
		.handle = g1->table.objects.items[index],
		.kind = names[kind],
		.generation = young ? YOUNG : OLD,
		.short_lived = young || (kind == G1_HUMONGOUS && !g1_counts_frees(g1)),
		.immortal = kind == G1_ARCHIVE,
		.allocating = kind == G1_EDEN || kind == G1_HUMONGOUS,
		.humongous = kind == G1_HUMONGOUS,
		.has_hidden_dead = kind == G1_OLD,
	};
}

/*
 * Adds the regions that continue a humongous object to its first, and returns how many. On JDK 8
 * the first one's top spans them all. A thread sets them up outside any pause, tags before tops.
 */
static size_t join_humongous(const struct g1 *g1, size_t first, struct region *region)
{
	size_t next = first + 1;

	for (; next < g1->region_count && g1_kind_of(g1, g1_record(g1, next)) == G1_CONTINUED;
	     next++) {
		vaddr_t top = load_u64(g1_record(g1, next), g1->at.top);

		if (region->top == region->end)
			region->top = top;
		region->end = g1_bottom(g1, next + 1);
	}
	region->top = MIN(region->top, region->end);
	return next - first - 1;
}

static int list_regions(struct g1 *g1, struct heap_listing *listing, uint64_t used[G1_BAD],
			struct error *err)
{
	for (size_t i = 0; i < g1->region_count; i++) {
		enum g1_kind kind = g1_kind_of(g1, g1_record(g1, i));
		struct region region;

		/*
		 * A continuation alone belongs to an object that was being set up as the copy
		 * passed.
		 */
		if (kind == G1_FREE || kind == G1_CONTINUED)
			continue;
		if (kind == G1_BAD || load_u64(g1_record(g1, i), g1->at.bottom) != g1_bottom(g1, i))
			return vm_unknown_layout(g1->gc.vm, "a G1 region", err);
		region = describe_region(g1, i, kind);
		if (kind == G1_HUMONGOUS)
			i += join_humongous(g1, i, &region);
		used[kind] += region.top - region.start;
		vec_push(&listing->regions, region);
	}
	return 0;
}

static int describe_generations(const struct g1 *g1, const uint64_t used[G1_BAD],
				struct heap_listing *listing)
{
	const struct vm *vm = g1->gc.vm;
	uint64_t eden, survivor, old,
		young_count = UNKNOWN,
		old_used = used[G1_OLD] + used[G1_HUMONGOUS] + used[G1_ARCHIVE];
	vaddr_t sizes;

	TRY(mem_u64(vm->mem, vm->heap + g1->at.monitoring, &sizes));
	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ MEM_SPAN(sizes + g1->at.eden_committed, eden),
					    MEM_SPAN(sizes + g1->at.survivor_committed, survivor),
					    MEM_SPAN(sizes + g1->at.old_committed, old) },
		       3));
	if (g1->young_count)
		TRY(mem_u64(vm->mem, g1->young_count, &young_count));
	listing->generations[YOUNG] = (struct generation){
		space_unplaced("young", used[G1_EDEN] + used[G1_SURVIVOR], eden + survivor),
		young_count,
		{ space_unplaced("eden", used[G1_EDEN], eden),
		  space_unplaced("survivor", used[G1_SURVIVOR], survivor) },
		2,
	};
	listing->generations[OLD] =
		(struct generation){ space_unplaced("old", old_used, old), g1->table.pauses.full };
	listing->generation_count = 2;
	listing->is_in_marking = g1->table.pauses.marking;
	listing->used = listing->generations[YOUNG].whole.used + old_used;
	listing->capacity = eden + survivor + old;
	listing->start = g1->pauses.heap_start;
	listing->end = g1->pauses.heap_end;
	listing->max_capacity = listing->end - listing->start;
	return 0;
}

static int g1_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			struct error *err)
{
	struct g1 *g1 = g1_of(gc);
	uint64_t marking = clock_epoch(&gc->clock, EPOCH_METADATA), used[G1_BAD] = { 0 };
	int ret;

	(void)urgency;
	pthread_mutex_lock(&g1->lock);
	ret = g1_observe(g1);
	if (ret == -ENOTSUP)
		ret = vm_unknown_layout(gc->vm, "G1's mark bitmap", err);
	if (!ret) {
		ret = list_regions(g1, listing, used, err);
		ret = ret ?: describe_generations(g1, used, listing);
		/* The stamps hold counts of frees, which must be as old as the table. */
		ret = pauses_confirm(gc->vm, &g1->pauses, g1->table.pauses, ret);
	}
	pthread_mutex_unlock(&g1->lock);
	return marking == clock_epoch(&gc->clock, EPOCH_METADATA) ? ret : -EBUSY;
}

/*
 * Its class is set last, after a body that can take a second to clear. Until then it is not there.
 * All that follows it is a filler, even where that has the class of an int[].
 */
static int bound_humongous(const struct gc *gc, const struct region *region, struct object_map *map)
{
	const struct object_layout *layout = &gc->vm->layout;
	uint8_t head[OBJECT_HEAD_BYTES];
	const struct klass *klass;
	uint64_t key, bytes;

	TRY(mem_read(gc->vm->mem, region->start, head, sizeof(head)));
	key = object_key(layout, head);
	if (!key)
		map->top = region->start;
	if (!key || classes_tell_fillers(gc->classes))
		return 0;
	klass = classes_find(gc->classes, object_key_klass(layout, key));
	bytes = klass ? classes_object_size(gc->classes, klass, head) : 0;
	map->ends_in_filler = bytes && region->start + bytes < map->top;
	if (map->ends_in_filler)
		map->top = region->start + bytes;
	return 0;
}

/* After Remark dead objects lose their classes, or turn into fillers under a linear walk's feet. */
static uint64_t guard_of(const struct g1 *g1, const uint8_t *record)
{
	return g1_kind_of(g1, record) == G1_OLD ? clock_epoch(&g1->gc.clock, EPOCH_METADATA) : 0;
}

static int g1_objects(struct gc *gc, const struct region *region, enum urgency urgency,
		      struct object_map *map)
{
	struct g1 *g1 = g1_of(gc);
	uint64_t marking = clock_epoch(&gc->clock, EPOCH_METADATA);
	uint8_t record[G1_MAX_RECORD];
	struct pause_count pauses;
	int ret = 0;

	(void)urgency;
	TRY(g1_reread(g1, region, record, &pauses));
	if (g1_kind_of(g1, record) == G1_HUMONGOUS)
		ret = bound_humongous(gc, region, map);
	/* Where there is only one bitmap, a full collection has cleared it for its own marking. */
	if (g1_kind_of(g1, record) == G1_OLD && (!pauses.marking || g1->marks.previous))
		ret = g1_marks_copy(g1, region, record, map);
	map->guard = guard_of(g1, record);
	if (marking != clock_epoch(&gc->clock, EPOCH_METADATA))
		return -EBUSY;
	return pauses_confirm(gc->vm, &g1->pauses, pauses, ret);
}

static int g1_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	uint8_t record[G1_MAX_RECORD];
	struct pause_count pauses;

	TRY(g1_reread(g1_of(gc), region, record, &pauses));
	return guard == guard_of(g1_of(gc), record) ? 0 : -E_DEFERRED;
}

static int g1_move_seq(struct gc *gc, uint64_t *move_seq)
{
	TRY(pauses_move_seq(gc->vm, &g1_of(gc)->pauses, move_seq));
	*move_seq += clock_epoch(&gc->clock, EPOCH_METADATA) << 32;
	return 0;
}

static int g1_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	const struct g1 *g1 = g1_of(gc);

	(void)old;
	for (size_t i = 0; i < ARRAY_SIZE(g1->marks.bitmaps); i++)
		side_tables_add_bitmap(tables, g1->marks.bitmaps[i],
				       g1->pauses.heap_end - g1->pauses.heap_start,
				       g1->marks.shift);
	return g1->marks.limit ? side_tables_add_cards(gc, tables) : -ENOTSUP;
}

const struct gc_backend gc_g1 = {
	.name = "G1",
	.vm_flag = "UseG1GC",
	.size = sizeof(struct g1),
	.jdk8_managers = { "G1 Young Generation", "G1 Old Generation" },
	.pause_name = "G1 Concurrent GC",
	.open = g1_open,
	.close = g1_close,
	.probes = g1_probes,
	.counters = g1_counters,
	.tick = g1_tick,
	.list_heap = g1_list_heap,
	.objects = g1_objects,
	.verify = g1_verify,
	.move_seq = g1_move_seq,
	.follow = g1_follow,
	.side_tables = g1_side_tables,
};
