/*
 * When Shenandoah moves objects. It keeps no count of collections, but its two memory managers time
 * every cycle and every pause, and that serves as a sequence lock on any build.
 *
 * A concurrent or degenerated cycle moves only the regions that it has put in the collection set,
 * and each shows that itself. A full collection slides objects through all regions and leaves no
 * sign on them. A uprobe counts those; polling takes each pause for one unless it can rule that
 * out.
 */
#include "gc/shenandoah/shenandoah.h"

#define MANAGER_BYTES (offsetof(struct shen_manager, active) + 1)

int shen_phase_peek(const struct shenandoah *shen, struct shen_phase *phase)
{
	const struct shen_layout *at = &shen->at;
	struct mem_span spans[4] = { { at->cycles, &phase->cycles, MANAGER_BYTES },
				     { at->pauses, &phase->pauses, MANAGER_BYTES } };
	size_t count = 2;

	*phase = (struct shen_phase){ .unloaded_classes = UNKNOWN };
	if (at->bitmap_complete)
		spans[count++] = MEM_SPAN(at->bitmap_complete, phase->bitmap_complete);
	if (at->unloaded_classes)
		spans[count++] = MEM_SPAN(at->unloaded_classes, phase->unloaded_classes);
	return mem_gather(shen->gc.vm->mem, spans, count);
}

int shen_phase_confirm(const struct shenandoah *shen, const struct shen_phase *phase, int result)
{
	struct shen_phase now;

	TRY(shen_phase_peek(shen, &now));
	return now.pauses.active || now.pauses.began_at != phase->pauses.began_at ||
			       now.cycles.began_at != phase->cycles.began_at ||
			       now.bitmap_complete != phase->bitmap_complete ?
		       -EBUSY :
		       result;
}

static uint64_t begun(const struct shen_manager *manager)
{
	return manager->ended + manager->active;
}

static bool cycle_has_paused(const struct shen_phase *phase)
{
	return phase->pauses.began_at >= phase->cycles.began_at;
}

uint64_t shen_markings(const struct shenandoah *shen, const struct shen_phase *phase)
{
	/* Any pause may end one. That which starts one can be told only by the bitmap's flag. */
	bool marking = shen->at.bitmap_complete && !phase->bitmap_complete &&
		       phase->cycles.active && cycle_has_paused(phase);

	return begun(&phase->pauses) - marking + phase->unloaded_classes + 1;
}

/* A full collection drops the TAMS of all but pinned regions, until the next cycle sets them. */
static bool any_marked(const struct shenandoah *shen)
{
	for (size_t i = 0; i < shen->objects.len; i++) {
		const struct shen_record *record = &shen->table[i];

		if (record->kind != SHEN_FREE && record->kind != SHEN_HUMONGOUS &&
		    !record->pinned && record->tams > shen_bottom(shen, i))
			return true;
	}
	return false;
}

/* A full collection is the only pause of its cycle, so one look at each cycle is enough. */
static int rule_out_compaction(struct shenandoah *shen, const struct shen_phase *now)
{
	const struct shen_phase *last = &shen->seen;
	bool paused = now->pauses.began_at != last->pauses.began_at;
	bool next_cycle = now->cycles.began_at != last->cycles.began_at;
	bool missed = begun(&now->cycles) != begun(&last->cycles) + next_cycle ||
		      (paused && next_cycle && last->cycles.active && !cycle_has_paused(last));

	if (paused && !missed)
		TRY(shen_phase_confirm(shen, now,
				       shen_records_read(shen, 0, shen->objects.len, shen->table)));
	shen->suspects += missed || (paused && !any_marked(shen));
	shen->seen = *now;
	return 0;
}

int shen_phase_quiet(struct shenandoah *shen, struct shen_phase *phase, uint64_t *compactions)
{
	int ret;

	if (shen->gc.clock.source == CLOCK_SOURCE_UPROBE) {
		TRY(shen_phase_peek(shen, phase));
		*compactions = clock_epoch(&shen->gc.clock, EPOCH_OLD);
		return phase->pauses.active ? -EBUSY : 0;
	}
	pthread_mutex_lock(&shen->lock);
	ret = shen_phase_peek(shen, phase);
	ret = ret ?: phase->pauses.active ? -EBUSY : rule_out_compaction(shen, phase);
	*compactions = shen->suspects;
	pthread_mutex_unlock(&shen->lock);
	return ret;
}
