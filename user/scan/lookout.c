#include "scan/lookout.h"

#include "base/time.h"
#include "gc/managers.h"

#define RING_BYTES (64 * KIB)

const uint64_t pause_bounds_ns[] = { NS_PER_MS,	      5 * NS_PER_MS,   20 * NS_PER_MS,
				     100 * NS_PER_MS, 250 * NS_PER_MS, NS_PER_S,
				     5 * NS_PER_S };

int lookout_start(struct lookout *lookout, struct subject *subject, enum clock_source wanted,
		  struct error *err)
{
	struct probe_set set = gc_collection_probes(RING_BYTES);
	int ret;

	*lookout = (struct lookout){ subject->gc };
	/* It comes before the heap dump, the command or the exit that flags may ask for. */
	vec_push(&set.specs, (struct probe_spec){ "report_java_out_of_memory",
						  { RECORD_OUT_OF_MEMORY },
						  .optional = true });
	vec_push(&set.specs,
		 (struct probe_spec){ "before_exit", { RECORD_EXIT }, .optional = true });
	ret = clock_start(&lookout->clock, subject->vm->libjvm, subject->process->pid, wanted, &set,
			  err);
	vec_free(&set.specs);
	/* The collector's own clock serves only glances, and has no probes. */
	return ret ?: gc_start_clock(subject->gc, CLOCK_SOURCE_POLL, false, err);
}

void lookout_stop(struct lookout *lookout)
{
	clock_stop(&lookout->clock, false);
}

int lookout_fd(const struct lookout *lookout)
{
	return lookout->clock.probes ? probes_fd(lookout->clock.probes) : -1;
}

static struct manager_tally *tally_of(struct lookout *lookout, const char *name)
{
	size_t i = 0;

	while (i < lookout->manager_count && strcmp(lookout->managers[i].name, name) != 0)
		i++;
	if (i == MAX_MANAGERS)
		return NULL;
	if (i == lookout->manager_count)
		lookout->managers[lookout->manager_count++] =
			(struct manager_tally){ name, gc_manager_is_cycle(name) };
	return &lookout->managers[i];
}

static void hear_collection(struct lookout *lookout, const struct lull_record *record)
{
	const char *name = gc_manager_name(lookout->gc, record) ?: "unknown";
	struct manager_tally *tally = tally_of(lookout, name);
	size_t bucket = 0;

	lookout->collected |= record->kind == RECORD_GC_END && gc_manager_frees(name);
	if (!tally)
		return;
	if (record->kind == RECORD_GC_END && tally->began_ns) {
		uint64_t ns = record->time_ns - tally->began_ns;

		while (bucket < ARRAY_SIZE(pause_bounds_ns) && ns > pause_bounds_ns[bucket])
			bucket++;
		tally->buckets[bucket]++;
		tally->count++;
		tally->total_ns += ns;
	}
	tally->began_ns = record->kind == RECORD_GC_BEGIN ? record->time_ns : 0;
}

static void hear(const struct lull_record *record, void *context)
{
	struct lookout *lookout = context;

	if (record->kind == RECORD_OUT_OF_MEMORY) {
		lookout->out_of_memory_errors++;
		lookout->out_of_memory_ns = record->time_ns;
	} else if (record->kind == RECORD_EXIT) {
		lookout->exiting = true;
	} else {
		hear_collection(lookout, record);
	}
}

void lookout_listen(struct lookout *lookout)
{
	struct gc_counters now;

	if (lookout->clock.probes) {
		probes_poll(lookout->clock.probes, 0, hear, lookout);
	} else if (lookout->gc->backend->counters(lookout->gc, &now) == 0) {
		lookout->collected |= now.collections != lookout->polled_collections &&
				      lookout->heap.generation_count;
		lookout->polled_collections = now.collections;
	}
}

static struct glance glance_of(const struct heap_view *view)
{
	struct glance glance = { view->used,
				 view->capacity,
				 view->max_capacity,
				 view->counters.collections,
				 view->used - gc_newly_allocated(view),
				 gc_has_eden(view) };

	memcpy(glance.generations, view->generations, sizeof(glance.generations));
	glance.generation_count = view->generation_count;
	vec_for_each(region, &view->regions)
		if (region->generation + 1U == view->generation_count && !region->humongous)
			glance.old_used += region->top - region->start;
	return glance;
}

static bool old_was_collected(const struct glance *before, const struct glance *now)
{
	size_t old = now->generation_count - 1;

	if (!old)
		return now->collections != before->collections;
	return now->generations[old].collections != before->generations[old].collections ||
	       now->old_used < before->old_used - before->old_used / 100;
}

int lookout_glance(struct lookout *lookout, struct error *err)
{
	struct heap_view view = { 0 };
	int ret = gc_view(lookout->gc, HURRIED, &view, err);

	if (ret == 0) {
		struct glance now = glance_of(&view);

		lookout->old_cycles += old_was_collected(&lookout->heap, &now);
		lookout->heap = now;
		lookout->collected = false;
	}
	vec_free(&view.regions);
	return ret;
}
