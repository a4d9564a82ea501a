/*
 * The Shenandoah back end. A listing is taken while there is no collection set, so never while an
 * object has two copies or a GC thread has an open allocation buffer.
 */
#include "gc/shenandoah/shenandoah.h"
#include "gc/side_tables.h"

#include "hotspot/unloading.h"

static int shen_open(struct gc *gc, struct error *err)
{
	pthread_mutex_init(&shen_of(gc)->lock, NULL);
	return shen_layout_read(shen_of(gc), err);
}

static void shen_close(struct gc *gc)
{
	vec_free(&shen_of(gc)->objects);
	free(shen_of(gc)->table);
}

static void shen_probes(struct gc *gc, bool recording, struct probe_set *set)
{
	static const struct probe_spec recorded[] = {
		{ "ShenandoahConcurrentGC::entry_init_mark", { RECORD_MARK_START } },
		{ "ShenandoahConcurrentGC::entry_final_mark", { RECORD_MARK_END } },
		{ "ShenandoahConcurrentGC::entry_evacuate", { RECORD_RELOCATE_START } },
		{ "ShenandoahConcurrentGC::entry_updaterefs", { RECORD_RELOCATE_END }, true },
		{ "ShenandoahConcurrentGC::entry_update_refs", { RECORD_RELOCATE_END }, true },
		{ "ShenandoahHeapRegion::make_cset", { RECORD_PAGE_RELOCATE, SUBJECT_REGION } },
		{ "ShenandoahHeapRegion::make_trash", { RECORD_PAGE_FREE, SUBJECT_REGION } },
		/* It has the one above inlined. */
		{ "ShenandoahHeapRegion::make_trash_immediate",
		  { RECORD_PAGE_FREE, SUBJECT_REGION } },
	};
	const struct shenandoah *shen = shen_of(gc);

	set->layout = (struct lull_layout){ .heap_base = shen->heap.heap_start,
					    .granule_shift = __builtin_ctzll(shen->region_bytes),
					    .region_bottom = shen->at.bottom,
					    .region_tag = LULL_ABSENT };
	probe_set_add(set, "ShenandoahFullGC::do_it", (struct lull_site){ .epoch = EPOCH_OLD });
	for (size_t i = 0; recording && i < ARRAY_SIZE(recorded); i++)
		vec_push(&set->specs, recorded[i]);
}

static int shen_counters(struct gc *gc, struct gc_counters *counters)
{
	struct shen_phase phase;

	TRY(shen_phase_peek(shen_of(gc), &phase));
	*counters = (struct gc_counters){ phase.cycles.ended, shen_markings(shen_of(gc), &phase) };
	return 0;
}

static void shen_tick(struct gc *gc)
{
	struct shen_phase phase;
	uint64_t compactions;

	/* A look that fails is made up for by the next, or counts as missed. */
	if (gc->clock.source != CLOCK_SOURCE_UPROBE)
		(void)!shen_phase_quiet(shen_of(gc), &phase, &compactions);
}

static uint64_t stamp_of(const struct shen_record *record, uint64_t compactions)
{
	return hash_mix(hash_mix(hash_mix(record->kind, record->old), record->emptied_at),
			compactions);
}

/*
 * Copies the table twice: a region can be recycled and filled again in the middle of one copy,
 * which would then show its new top with its old time.
 */
static int copy_table(struct shenandoah *shen, struct shen_record *table, struct error *err)
{
	size_t count = shen->objects.len;
	struct shen_record *again = table + count;

	/* An evacuation can take seconds, and one region is enough to watch it by. */
	TRY(shen_records_read(shen, shen->last_moving, 1, table));
	if (table->kind == SHEN_MOVING)
		return -EBUSY;
	TRY(shen_records_read(shen, 0, count, table));
	for (size_t i = 0; i < count; i++) {
		if (table[i].kind == SHEN_BAD)
			return vm_unknown_layout(shen->gc.vm, "a Shenandoah region", err);
		if (table[i].kind == SHEN_MOVING) {
			shen->last_moving = i;
			return -EBUSY;
		}
	}
	TRY(shen_records_read(shen, 0, count, again));
	for (size_t i = 0; i < count; i++)
		if (table[i].kind != SHEN_FREE && stamp_of(&table[i], 0) != stamp_of(&again[i], 0))
			return -EBUSY;
	return 0;
}

static void list_regions(const struct shenandoah *shen, const struct shen_record *table,
			 uint64_t compactions, uint64_t markings, struct heap_listing *listing)
{
	for (size_t i = 0; i < shen->objects.len; i++) {
		const struct shen_record *record = &table[i];
		struct region *last = listing->regions.len ? vec_last(&listing->regions) : NULL;
		vaddr_t bottom = shen_bottom(shen, i);

		/* A continuation alone is of an object that was being set up as the copy passed. */
		if (record->kind == SHEN_CONTINUED && last && last->top == bottom &&
		    table[i - 1].kind != SHEN_REGULAR) {
			last->top = record->top;
			last->end += shen->region_bytes;
		}
		if (record->kind == SHEN_FREE || record->kind == SHEN_CONTINUED)
			continue;
		vec_push(&listing->regions,
			 (struct region){
				 .start = bottom,
				 .end = bottom + shen->region_bytes,
				 .top = record->top,
				 .stamp = stamp_of(record, compactions),
				 /* Until the next marking ends, all its objects keep their classes.
				  */
				 .handle = record->tams == bottom ? markings : UNKNOWN,
				 .kind = record->kind == SHEN_HUMONGOUS ? "humongous" : "regular",
				 .generation = record->old,
				 .age = record->age,
				 .short_lived = !record->old && record->top > record->tams,
				 .allocating = !record->old,
				 .humongous = record->kind == SHEN_HUMONGOUS,
				 .has_hidden_dead = record->old,
			 });
	}
}

static int describe_generations(const struct shenandoah *shen, struct heap_listing *listing)
{
	uint64_t used[MAX_GENERATIONS] = { 0 }, old_capacity = 0;
	bool both = shen->gc.generational;

	TRY(mem_u64(shen->gc.vm->mem, shen->gc.vm->heap + shen->at.committed, &listing->capacity));
	vec_for_each(region, &listing->regions) {
		used[region->generation] += region->top - region->start;
		old_capacity += region->generation ? region->end - region->start : 0;
	}
	listing->used = used[0] + used[1];
	listing->start = shen->heap.heap_start;
	listing->end = shen->heap.heap_end;
	listing->max_capacity = listing->end - listing->start;
	/* Either generation may take a free region; here they all count as young. */
	listing->generations[0] =
		(struct generation){ space_unplaced(both ? "young" : "heap", used[0],
						    listing->capacity - old_capacity),
				     both ? UNKNOWN : listing->counters.collections };
	listing->generations[1] =
		(struct generation){ space_unplaced("old", used[1], old_capacity), UNKNOWN };
	listing->generation_count = both ? 2 : 1;
	return 0;
}

/*
 * A dead object stays until its region is evacuated. Once its class is unloaded, another can take
 * the same address, and without a bitmap nothing tells the two apart.
 */
static bool may_hold_dead_objects(const struct shenandoah *shen, const struct shen_record *table)
{
	for (size_t i = 0; i < shen->objects.len; i++)
		if (table[i].kind == SHEN_REGULAR && table[i].tams > shen_bottom(shen, i))
			return true;
	return false;
}

static int shen_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			  struct error *err)
{
	struct shenandoah *shen = shen_of(gc);
	autofree struct shen_record *table = NULL;
	struct shen_phase phase;
	uint64_t compactions;

	(void)urgency;
	TRY(shen_phase_quiet(shen, &phase, &compactions));
	table = xcalloc(2 * shen->objects.len, sizeof(*table));
	TRY(shen_phase_confirm(shen, &phase, copy_table(shen, table, err)));
	list_regions(shen, table, compactions, shen_markings(shen, &phase), listing);
	if (unloading_left_no_objects(gc->vm, phase.unloaded_classes))
		shen->harmless_unloadings = phase.unloaded_classes;
	else if (!shen->at.bitmap_complete && may_hold_dead_objects(shen, table))
		listing->doubt =
			"This JVM may have unloaded classes, and its Shenandoah keeps no record of "
			"which objects are dead, so dead ones may be counted under the wrong "
			"class or hide their neighbours; --live is not affected.";
	return describe_generations(shen, listing);
}

/* Copies the region's record outside any pause, if it is still the region of the listing. */
static int reread(struct shenandoah *shen, const struct region *region, struct shen_record *record,
		  struct shen_phase *phase)
{
	size_t index = (region->start - shen->heap.heap_start) / shen->region_bytes;
	uint64_t compactions;

	TRY(shen_phase_quiet(shen, phase, &compactions));
	TRY(shen_records_read(shen, index, 1, record));
	return shen_phase_confirm(shen, phase,
				  stamp_of(record, compactions) == region->stamp ? 0 : -ESTALE);
}

/* Dead objects lose their classes after a marking, and in an old region they turn into fillers. */
static uint64_t guard_of(const struct shenandoah *shen, const struct shen_record *record,
			 const struct shen_phase *phase)
{
	return shen->at.bitmap_complete ? shen_markings(shen, phase) : record->fill_boundary;
}

/* Its header is written after its body is cleared, and until then holds what lay there before. */
static int drop_if_half_made(struct gc *gc, const struct region *region, struct object_map *map)
{
	const struct object_layout *layout = &gc->vm->layout;
	uint8_t head[OBJECT_HEAD_BYTES];
	const struct klass *klass;

	TRY(mem_read(gc->vm->mem, region->start, head, sizeof(head)));
	klass = classes_find(gc->classes, object_key_klass(layout, object_key(layout, head)));
	if (!klass || classes_object_size(gc->classes, klass, head) != region->top - region->start)
		map->top = region->start;
	return 0;
}

/* Each place has two bits: reached strongly, and reached only from a finalizer. */
static int copy_marks(const struct shenandoah *shen, const struct region *region, vaddr_t tams,
		      struct object_map *map)
{
	uint32_t shift = __builtin_ctz(shen->gc.vm->layout.alignment) - 1;
	uint64_t *words = object_map_clear(map, region->start, MIN(tams, region->top), shift);

	TRY(mem_read(shen->gc.vm->mem,
		     shen->at.bitmap + ((region->start - shen->heap.heap_start) >> shift) / 8,
		     words, map->bits.len * sizeof(*words)));
	for (size_t i = 0; i < map->bits.len; i++)
		words[i] = (words[i] | words[i] >> 1) & 0x5555555555555555;
	return 0;
}

static int shen_objects(struct gc *gc, const struct region *region, enum urgency urgency,
			struct object_map *map)
{
	struct shenandoah *shen = shen_of(gc);
	struct shen_record record;
	struct shen_phase phase;

	TRY(reread(shen, region, &record, &phase));
	map->guard = guard_of(shen, &record, &phase);
	if (record.kind == SHEN_HUMONGOUS)
		return record.tams == region->start ? drop_if_half_made(gc, region, map) : 0;
	if (!shen->at.bitmap_complete || region->handle == shen_markings(shen, &phase))
		return 0;
	if (phase.bitmap_complete)
		return shen_phase_confirm(shen, &phase, copy_marks(shen, region, record.tams, map));
	if (phase.unloaded_classes == shen->harmless_unloadings || record.tams == region->start)
		return 0;
	map->approximate = true;
	return urgency == PATIENT && phase.cycles.active ? -E_DEFERRED : 0;
}

static int shen_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	struct shen_record record;
	struct shen_phase phase;

	TRY(reread(shen_of(gc), region, &record, &phase));
	return guard == guard_of(shen_of(gc), &record, &phase) ? 0 : -E_DEFERRED;
}

static int shen_move_seq(struct gc *gc, uint64_t *move_seq)
{
	struct shen_phase phase;

	/* Evacuation begins in a pause, and there is no listing until it is over. */
	TRY(shen_phase_peek(shen_of(gc), &phase));
	*move_seq = phase.pauses.began_at;
	return phase.pauses.active ? -EBUSY : 0;
}

/* Each place has two bits. */
static int shen_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	const struct shenandoah *shen = shen_of(gc);

	(void)old;
	side_tables_add_bitmap(tables, shen->at.bitmap, shen->heap.heap_end - shen->heap.heap_start,
			       __builtin_ctz(gc->vm->layout.alignment) - 1);
	return 0;
}

const struct gc_backend gc_shenandoah = {
	.name = "Shenandoah",
	.vm_flag = "UseShenandoahGC",
	.size = sizeof(struct shenandoah),
	.open = shen_open,
	.close = shen_close,
	.probes = shen_probes,
	.counters = shen_counters,
	.tick = shen_tick,
	.list_heap = shen_list_heap,
	.objects = shen_objects,
	.verify = shen_verify,
	.move_seq = shen_move_seq,
	.follow = shen_follow,
	.side_tables = shen_side_tables,
};
