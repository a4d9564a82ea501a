/*
 * The order of a trace's work. Old objects come first, since their marks outlast young collections.
 * Those of young ones are dropped at each, and found again from the slots. The trace ends when all
 * tiers were worked through with no collection in between.
 */
#include "trace/trace.h"

#include "base/time.h"
#include "base/units.h"
#include "census/summary.h"
#include "trace/prune.h"
#include "trace/tracer.h"

/*
 * Young objects are committed in batches after this many collections, and this share of the time.
 */
#define FUTILE_EPOCHS 20
#define FUTILE_SHARE 10
#define FIRST_BATCH 8192
/* Stale roots explain a few references that lead to no object. */
#define TOLERATED_UNREADABLE(visited) (100 + (visited) / 10000)

struct run {
	struct tracer tracer;
	struct meter meter;
	uint64_t futile_since_ns;
	unsigned futile_epochs;
	bool reached_young; /* in this epoch, nothing old was left to do at some time */
	bool committed; /* in this epoch */
	size_t batch;
};

static void commit(struct run *run)
{
	struct tracer *t = &run->tracer;

	blocks_commit_young(t);
	for (struct tier_work *work = t->tiers; work < t->tiers + NR_TIERS; work++) {
		run->committed |= work->committed_slots != work->next_slot;
		work->committed_slots = work->next_slot;
	}
}

/* Returns 0 once there is nothing left to do. */
static int work_some(struct run *run, struct error *err)
{
	struct tracer *t = &run->tracer;
	int ret = visit_some(t, &t->frontiers[0]);

	run->reached_young |= !ret;
	ret = ret ?: visit_some(t, &t->frontiers[1]);
	if (ret || t->strays.len)
		return ret ?: -EBUSY;
	if (t->committing)
		commit(run);
	for (enum tier tier = 0; tier < NR_TIERS && !ret; tier++) {
		struct tier_work *work = &t->tiers[tier];

		t->tier = MAX(t->tier, tier);
		if (!work->listed) {
			TRY(seeds_list(t, tier, err));
			work->listed = true;
			return 1;
		}
		ret = slots_seed(t, work, t->committing ? run->batch : SIZE_MAX) ?:
			      anchors_check(t, work);
	}
	return ret;
}

static void after_setback(struct run *run)
{
	struct tracer *t = &run->tracer;
	uint64_t now_ns = time_now_ns();

	if (run->reached_young && !run->futile_epochs++)
		run->futile_since_ns = now_ns;
	if (t->committing && run->reached_young && !run->committed)
		run->batch = MAX(run->batch / 2, 1);
	t->committing |= run->futile_epochs >= FUTILE_EPOCHS &&
			 now_ns - run->futile_since_ns > t->scan->limits->timeout_ns / FUTILE_SHARE;
	run->reached_young = run->committed = false;
}

static int work(struct run *run, struct error *err)
{
	struct tracer *t = &run->tracer;

	for (int ret = -EBUSY; ret;) {
		if (ret == -EBUSY || ret == -ERESTART) {
			ret = blocks_sync(t, err);
			if (ret > 0)
				after_setback(run);
		}
		TRY(ret);
		meter_report(&run->meter, t->paths.bytes, t->listing.used);
		ret = scan_check(t->scan) ?: work_some(run, err);
	}
	return 0;
}

static void add_regions(const struct tracer *t, bool known, struct capture *capture)
{
	vec_for_each(region, &capture->regions) {
		region->live_bytes = known ? 0 : UNKNOWN;
		for (vaddr_t at = region->start; known && at < region->end; at += BLOCK_BYTES) {
			const struct block *block = block_numbered(t, at >> BLOCK_SHIFT);

			for (size_t i = 0; block && i < block->bookings.len; i++)
				region->live_bytes += block->bookings.items[i].bytes;
		}
	}
}

static void add_doubts(const struct tracer *t, bool classes_changed, struct capture *capture)
{
	if (t->committing)
		capture_note(capture, NOTE_COUNTED_TWICE,
			     "Collections came too fast to finish between two, so some "
			     "objects that they moved may be counted twice.");
	if (t->guessed_paths)
		capture_note(capture, NOTE_PATHS_GUESSED,
			     "Old objects moved during the trace. They are counted once, "
			     "but some may be shown under a neighbouring path.");
	if (classes_changed)
		capture_note(capture, NOTE_CLASSES_UNLOADED,
			     "Classes were unloaded during the trace, so some objects may "
			     "be counted under the wrong class.");
	if (t->met_shapeless)
		capture_note(capture, NOTE_FIELDS_UNREADABLE,
			     "The fields of a class could not be read, so its objects and "
			     "what they hold are missing.");
	if (t->unreadable > TOLERATED_UNREADABLE(t->visited))
		capture_note(capture, NOTE_BROKEN_REFERENCES,
			     "%s references led to no object, so what lay beyond them is missing.",
			     show_count(t->unreadable).text);
	if (!roots_vm_are_known(t->gc->vm, &t->heap.layouts.roots))
		capture_note(capture, NOTE_NO_VM_HANDLES,
			     "The JVM's own handles cannot be found without symbols, so "
			     "what only they hold is missing.");
	if (t->paths.crowded)
		capture_note(capture, NOTE_PATHS_MERGED,
			     "There were more paths than lull keeps apart; the rest end "
			     "in \"...\" or are under \"(other holders)\".");
}

/* Whether a class that has objects in the result is no longer what it was. */
static int counted_class_changed(const struct tracer *t)
{
	int unloaded = classes_recheck(t->gc->classes);

	vec_for_each(site, &t->paths.sites)
		if (unloaded > 0 && site->klass->unloaded &&
		    (site->totals[0].instances || site->totals[1].instances))
			return 1;
	return MIN(unloaded, 0);
}

static void describe(struct tracer *t, struct summary *summary, bool classes_changed,
		     struct capture *capture)
{
	struct paths *paths = &t->paths;

	if (!summary->cut_short)
		paths->best_bytes = 0;
	paths_keep_if_best(paths);
	summary_of_heap(summary, "reachable", capture);
	paths_to_capture(paths, capture);
	buffers_describe(t, capture);
	add_regions(t, paths->best_bytes == paths->bytes && !t->committing, capture);
	capture->heap.unreached_bytes = t->listing.used - MIN(paths->best_bytes, t->listing.used);
	if (summary->cut_short) {
		capture->quality.bytes_skipped = capture->heap.unreached_bytes;
		capture_note(capture, NOTE_PROGRESS, "The trace had reached %s of the %s in use%s.",
			     show_size(paths->best_bytes).text, show_size(t->listing.used).text,
			     t->repairs ?
				     ", and collections that moved old objects had set it back" :
				     "");
	}
	add_doubts(t, classes_changed, capture);
}

static void tracer_free(struct tracer *t)
{
	blocks_free(t);
	for (struct tier_work *work = t->tiers; work < t->tiers + NR_TIERS; work++) {
		vec_free(&work->slots);
		vec_free(&work->anchors);
	}
	map_free(&t->lasting_classes);
	map_free(&t->linked);
	map_free(&t->threads);
	map_free(&t->filled);
	map_free(&t->anchored);
	vec_free(&t->replaced);
	vec_free(&t->touched_sites);
	vec_free(&t->listing.regions);
	free(t->window.bytes);
	free(t->lone_window.bytes);
	free(t->slot_window.bytes);
	free(t->cache.entries);
	paths_close(&t->paths);
	object_starts_close(&t->starts);
	heap_close(&t->heap);
}

/*
 * -E_NEXT_ROUND, if `may_give_up`: the result would be approximate, and another attempt may not be.
 */
static int attempt(struct run *run, struct summary *summary, bool may_give_up,
		   struct capture *capture, struct error *err)
{
	struct tracer *t = &run->tracer;
	struct gc_counters now;
	int ret, changed;

	class_cache_clear(&t->cache);
	paths_open(&t->paths, &t->heap.layouts);
	TRY(heap_open(&t->heap, t->gc, err));
	TRY(object_starts_open(&t->starts, &t->heap, err));
	ret = work(run, err);
	summary->bytes_read += t->bytes_read;
	if (ret < 0 && ((ret != -ETIMEDOUT && ret != -ENOMEM) || !t->listing.generation_count))
		return scan_failed(t->scan, ret, err);
	changed = counted_class_changed(t);
	if (changed < 0)
		return scan_failed(t->scan, changed, err);
	if (!ret && may_give_up && !t->committing && (changed || t->guessed_paths) &&
	    time_now_ns() - t->scan->began_ns < t->scan->limits->timeout_ns / 4)
		return -E_NEXT_ROUND;
	summary->listing = &t->listing;
	summary->cut_short = ret;
	summary->collections = summary->collections == UNKNOWN || gc_counters(t->gc, &now) ?
				       UNKNOWN :
				       now.collections - summary->collections;
	describe(t, summary, changed, capture);
	return 0;
}

int trace_take(struct scan_ctx *scan, progress_handler *progress, struct capture *capture,
	       struct error *err)
{
	struct summary summary = { scan };
	struct gc *gc = scan->gc;
	struct gc_counters before;
	int ret = -E_NEXT_ROUND;

	summary.collections = gc_counters(gc, &before) ? UNKNOWN : before.collections;
	for (int attempts = 0; ret == -E_NEXT_ROUND && attempts < 2; attempts++) {
		struct run run = { { scan, gc, gc->vm->layout, .epoch = 1 },
				   { progress, "tracing" },
				   .batch = FIRST_BATCH };

		ret = attempt(&run, &summary, !attempts, capture, err);
		tracer_free(&run.tracer);
	}
	return ret;
}
