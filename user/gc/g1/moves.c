/*
 * Whether a G1 region is still the one that was read. Its tag and top do not prove it: it can be
 * freed and filled again.
 *
 * Uprobes count each region's frees and failed evacuations. Without them lull looks at the table
 * after every pause, and takes any change in a region's object, other than a rising top, for a
 * move: a failed evacuation changes its count of live bytes, and a region that Remark frees unseen
 * loses its top at mark start. If a pause goes by without a look, everything moved.
 */
#include "gc/g1/g1.h"

bool g1_counts_frees(const struct g1 *g1)
{
	return clock_counts_frees(&g1->gc.clock) && !g1->probes_miss;
}

static uint64_t shape_of(const struct g1 *g1, const uint8_t *record)
{
	uint64_t hash = HASH_SEED;

	for (size_t at = 0; at + 8 <= g1->at.record_size; at += 8)
		if (at != g1->at.top)
			hash = hash_mix(hash, load_u64(record, at));
	return hash;
}

static void compare_with_seen(struct g1 *g1, size_t index, bool compacted)
{
	const uint8_t *record = g1_record(g1, index);
	struct g1_seen *seen = &g1->seen[index];
	struct g1_seen now = { shape_of(g1, record), load_u64(record, g1->at.top),
			       seen->frees_before_look, .changes = seen->changes };

	/* A function can have a symbol and never be hit, because its callers inlined it. */
	if (g1_counts_frees(g1) && now.top < seen->top && !compacted &&
	    clock_frees(&g1->gc.clock, index) == seen->frees) {
		g1->probes_miss = true;
		g1->resets++;
	}
	now.changes += now.shape != seen->shape || now.top < seen->top;
	*seen = now;
}

int g1_observe(struct g1 *g1)
{
	const struct vm *vm = g1->gc.vm;
	uint64_t marking = clock_epoch(&g1->gc.clock, EPOCH_METADATA);
	struct pause_count before = g1->table.pauses, now;

	TRY(pauses_quiet(vm, &g1->pauses, &now));
	for (size_t i = 0; i < g1->region_count; i++)
		g1->seen[i].frees_before_look = clock_frees(&g1->gc.clock, i);
	TRY(pauses_confirm(vm, &g1->pauses, now, g1_table_read(g1)));
	for (size_t i = 0; i < g1->region_count; i++)
		if (g1->table.objects.items[i])
			compare_with_seen(g1, i, now.full != before.full);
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
	uint64_t stamp = hash_mix(hash_mix(kind, pauses.full), g1->resets);

	if (kind == G1_EDEN || kind == G1_SURVIVOR)
		return hash_mix(hash_mix(stamp, pauses.all), clock_epoch(clock, EPOCH_YOUNG));
	if (g1_counts_frees(g1))
		return hash_mix(hash_mix(stamp, clock_epoch(clock, EPOCH_OLD)),
				clock_frees(clock, index));
	/* Any pause can free a humongous object, and the next can take its place before the look.
	 */
	if (kind == G1_HUMONGOUS)
		stamp = hash_mix(stamp, pauses.all);
	return hash_mix(hash_mix(stamp, shape_of(g1, record)), g1->seen[index].changes);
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
