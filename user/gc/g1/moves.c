/*
 * Whether a G1 region is still the one that was read. Its tag and top do not prove it: it can be
 * freed and filled again.
 *
 * Uprobes count each region's frees and failed evacuations. Without them lull looks at the table
 * after every collection, and if one goes by without a look, everything moved. A region that a
 * collection frees cannot be old again before the next, so the look shows it. Two cases are left:
 *
 * - A failed evacuation takes objects out of a region that stays. That adds to its garbage.
 * - From JDK 9 to 24 Remark frees regions without counting as a collection, and the next one may
 * fill them again. Such a region has lost its top at mark start.
 */
#include "gc/g1/g1.h"

bool g1_counts_frees(const struct g1 *g1)
{
	return clock_counts_frees(&g1->gc.clock) && !g1->probes_miss;
}

/* UNKNOWN if this JDK's regions are not laid out as lull knows them. */
static uint64_t garbage_in(const struct g1 *g1, size_t index, const uint8_t *record)
{
	unsigned jdk = g1->gc.vm->jdk;
	uint64_t limit = g1->marks.limit,
		 column = jdk <= 11 ? limit - 48 : limit + (jdk == 17 ? 16 : 8);
	uint64_t bytes;

	if ((jdk != 8 && jdk != 11 && jdk != 17 && jdk != 21 && jdk < 25) ||
	    column > g1->at.record_size - 8)
		return UNKNOWN;
	bytes = load_u64(record, column);
	/* With two bitmaps the count is of what was marked. */
	if (g1->marks.previous)
		bytes = load_u64(record, limit) - g1_bottom(g1, index) - bytes;
	return bytes <= g1->region_bytes ? bytes : UNKNOWN;
}

static bool has_mark_start(const struct g1 *g1, size_t index, const uint8_t *record)
{
	uint64_t limit = g1->marks.limit;
	vaddr_t bottom = g1_bottom(g1, index);

	if (g1_kind_of(g1, record) != G1_OLD)
		return false;
	if (g1->marks.previous)
		return load_u64(record, limit) > bottom || load_u64(record, limit + 8) > bottom;
	return g1->gc.vm->jdk == 21 && load_u64(record, limit - 8) > bottom;
}

/*
 * JDK 21 ends a cycle by taking that top from every region, well after the collection called
 * Cleanup.
 */
static bool cycle_has_ended(const struct g1 *g1)
{
	size_t lost = 0;

	for (size_t i = 0; i < g1->region_count; i++) {
		if (has_mark_start(g1, i, g1_record(g1, i)))
			return false;
		lost += g1->seen[i].has_mark_start;
	}
	/* A handful could all have been dead. */
	return lost > 8;
}

static void compare_with_seen(struct g1 *g1, size_t index, bool compacted, bool cycle_ended)
{
	const uint8_t *record = g1_record(g1, index);
	struct g1_seen *seen = &g1->seen[index];
	struct g1_seen now = { g1_kind_of(g1, record), has_mark_start(g1, index, record),
			       load_u64(record, g1->at.top), seen->frees_before_look,
			       .changes = seen->changes };

	/* A function can have a symbol and never be hit, because its callers inlined it. */
	if (g1_counts_frees(g1) && now.top < seen->top && !compacted &&
	    clock_frees(&g1->gc.clock, index) == seen->frees) {
		g1->probes_miss = true;
		g1->resets++;
	}
	now.changes += now.kind != seen->kind || now.top < seen->top ||
		       (seen->has_mark_start && !now.has_mark_start && !cycle_ended);
	*seen = now;
}

int g1_observe(struct g1 *g1)
{
	const struct vm *vm = g1->gc.vm;
	uint64_t marking = clock_epoch(&g1->gc.clock, EPOCH_METADATA);
	struct pause_count before = g1->table.pauses, now;
	bool cycle_ended;

	TRY(pauses_quiet(vm, &g1->pauses, &now));
	for (size_t i = 0; i < g1->region_count; i++)
		g1->seen[i].frees_before_look = clock_frees(&g1->gc.clock, i);
	TRY(pauses_confirm(vm, &g1->pauses, now, g1_table_read(g1)));
	TRY(pauses_confirm(vm, &g1->pauses, now, g1_marks_find(g1)));
	cycle_ended = cycle_has_ended(g1);
	for (size_t i = 0; i < g1->region_count; i++)
		if (g1->table.objects.items[i])
			compare_with_seen(g1, i,
					  now.full != before.full || now.marking != before.marking,
					  cycle_ended);
	if (!g1_counts_frees(g1) && now.all - before.all > 1)
		g1->resets++;
	g1->table.pauses = now;
	/* Remark frees regions without counting as a collection. */
	return marking == clock_epoch(&g1->gc.clock, EPOCH_METADATA) ? 0 : -EBUSY;
}

uint64_t g1_stamp(const struct g1 *g1, size_t index, const uint8_t *record,
		  struct pause_count pauses)
{
	const struct clock *clock = &g1->gc.clock;
	enum g1_kind kind = g1_kind_of(g1, record);
	uint64_t stamp =
		hash_mix(hash_mix(kind, (uint64_t)pauses.marking << 32 | pauses.full), g1->resets);

	if (kind == G1_EDEN || kind == G1_SURVIVOR)
		return hash_mix(hash_mix(stamp, pauses.all), clock_epoch(clock, EPOCH_YOUNG));
	if (g1_counts_frees(g1))
		return hash_mix(hash_mix(stamp, clock_epoch(clock, EPOCH_OLD)),
				clock_frees(clock, index));
	/*
	 * Any pause can free a humongous object, and the next can take its place before the look.
	 */
	if (kind == G1_HUMONGOUS || garbage_in(g1, index, record) == UNKNOWN)
		return hash_mix(stamp, pauses.all);
	return hash_mix(hash_mix(stamp, garbage_in(g1, index, record)), g1->seen[index].changes);
}

int g1_reread(struct g1 *g1, const struct region *region, uint8_t record[G1_MAX_RECORD],
	      struct pause_count *pauses)
{
	const struct vm *vm = g1->gc.vm;
	size_t index = (region->start - g1->pauses.heap_start) / g1->region_bytes;
	int ret = 0;

	TRY(pauses_quiet(vm, &g1->pauses, pauses));
	TRY(mem_read(vm->mem, region->handle, record, g1->at.record_size));
	pthread_mutex_lock(&g1->lock);
	if (!g1_counts_frees(g1) && pauses->all != g1->table.pauses.all)
		ret = g1_observe(g1);
	if (!ret && g1_stamp(g1, index, record, *pauses) != region->stamp)
		ret = -ESTALE;
	pthread_mutex_unlock(&g1->lock);
	return pauses_confirm(vm, &g1->pauses, *pauses, ret);
}
