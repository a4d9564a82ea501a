#include "process/gc_monitor.h"

#include "base/time.h"
#include "gc/managers.h"

#define RING_BYTES (64 * KIB)

const uint64_t pause_bounds_ns[] = { NS_PER_MS,	      5 * NS_PER_MS,   20 * NS_PER_MS,
				     100 * NS_PER_MS, 250 * NS_PER_MS, NS_PER_S,
				     5 * NS_PER_S };

static struct manager_tally *tally_of(struct gc_monitor *monitor, const char *name)
{
	size_t i = 0;

	while (i < monitor->manager_count && strcmp(monitor->managers[i].name, name) != 0)
		i++;
	if (i == MAX_MANAGERS)
		return NULL;
	if (i == monitor->manager_count)
		monitor->managers[monitor->manager_count++] =
			(struct manager_tally){ name, gc_manager_is_cycle(name) };
	return &monitor->managers[i];
}

static void on_collection(struct gc_monitor *monitor, const struct lull_record *record)
{
	const char *name = gc_manager_name(monitor->gc, record) ?: "unknown";
	struct manager_tally *tally =
		gc_manager_is_mixed(monitor->clock.source, name) ? NULL : tally_of(monitor, name);
	size_t bucket = 0;

	monitor->collected |= record->kind == RECORD_GC_END && gc_manager_frees(name);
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

static void on_record(const struct lull_record *record, void *context)
{
	struct gc_monitor *monitor = context;

	if (record->kind == RECORD_OUT_OF_MEMORY) {
		monitor->out_of_memory_errors++;
		monitor->out_of_memory_ns = record->time_ns;
	} else if (record->kind == RECORD_EXIT) {
		monitor->exiting = true;
	} else {
		on_collection(monitor, record);
	}
}

int gc_monitor_start(struct gc_monitor *monitor, struct jvm *jvm, enum clock_source wanted,
		     struct error *err)
{
	struct probe_set set = gc_collection_probes(RING_BYTES);
	int ret;

	*monitor = (struct gc_monitor){ jvm->gc, { .on_record = on_record, .context = monitor } };
	/* It comes before the heap dump, the command or the exit that flags may ask for. */
	vec_push(&set.specs, (struct probe_spec){ "report_java_out_of_memory",
						  { RECORD_OUT_OF_MEMORY },
						  .optional = true });
	vec_push(&set.specs,
		 (struct probe_spec){ "before_exit", { RECORD_EXIT }, .optional = true });
	ret = clock_start(&monitor->clock, jvm->vm->libjvm, jvm->source->pid, wanted, &set, err);
	vec_free(&set.specs);
	/* The collector's own clock serves only usage readings, and has no probes. */
	return ret ?: gc_start_clock(jvm->gc, CLOCK_SOURCE_POLL, false, err);
}

void gc_monitor_stop(struct gc_monitor *monitor)
{
	clock_stop(&monitor->clock, false);
}

int gc_monitor_fd(const struct gc_monitor *monitor)
{
	return monitor->clock.probes ? probes_fd(monitor->clock.probes) : -1;
}

void gc_monitor_poll(struct gc_monitor *monitor)
{
	struct gc_counters now;

	if (monitor->clock.probes) {
		clock_poll(&monitor->clock, 0);
	} else if (gc_counters(monitor->gc, &now) == 0) {
		monitor->collected |= now.collections != monitor->polled_collections &&
				      monitor->heap.generation_count;
		monitor->polled_collections = now.collections;
	}
}

uint64_t gc_monitor_pauses(const struct gc_monitor *monitor)
{
	uint64_t count = 0;

	for (size_t i = 0; i < monitor->manager_count; i++)
		count += monitor->managers[i].is_cycle ? 0 : monitor->managers[i].count;
	return count;
}

static struct heap_usage usage_of(const struct heap_listing *listing)
{
	struct heap_usage usage = { listing->used,
				    listing->capacity,
				    listing->max_capacity,
				    listing->counters.collections,
				    listing->used - gc_newly_allocated(listing),
				    gc_has_eden(listing) };

	memcpy(usage.generations, listing->generations, sizeof(usage.generations));
	usage.generation_count = listing->generation_count;
	vec_for_each(region, &listing->regions)
		if (region->generation + 1U == listing->generation_count && !region->humongous)
			usage.old_used += region->top - region->start;
	return usage;
}

static bool old_was_collected(const struct heap_usage *before, const struct heap_usage *now)
{
	size_t old = now->generation_count - 1;

	if (!old)
		return now->collections != before->collections;
	return now->generations[old].collections != before->generations[old].collections ||
	       now->old_used < before->old_used - before->old_used / 100;
}

int gc_monitor_read_usage(struct gc_monitor *monitor, struct error *err)
{
	struct heap_listing listing = { 0 };
	int ret = gc_list_heap(monitor->gc, HURRIED, &listing, err);

	if (ret == 0) {
		struct heap_usage now = usage_of(&listing);

		monitor->old_cycles += old_was_collected(&monitor->heap, &now);
		monitor->heap = now;
		monitor->collected = false;
	}
	vec_free(&listing.regions);
	return ret;
}
