#include "gc/gc.h"

#include "gc/managers.h"
#include "gc/pauses.h"
#include "gc/stopped_phase.h"

/* A scan only needs waking; a recording has bursts of a record for each page. */
#define SCAN_RING_BYTES (256 * KIB)
#define RECORDING_RING_BYTES (4 * MIB)
#define MAX_HEAP_BYTES (16384 * GIB)

extern const struct gc_backend gc_cms, gc_epsilon, gc_g1, gc_parallel, gc_serial, gc_shenandoah,
	gc_zgc;

/* Serial is last: JDK 8 falls back on it without setting its flag. */
static const struct gc_backend *const backends[] = { &gc_cms,	   &gc_epsilon,	   &gc_g1,
						     &gc_parallel, &gc_shenandoah, &gc_zgc,
						     &gc_serial };

int gc_open(const struct vm *vm, struct gc **out, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		struct gc *gc;

		if (!vm_flag_is_on(vm, backends[i]->vm_flag) &&
		    !(backends[i] == &gc_serial && vm->jdk == 8))
			continue;
		gc = *out = xcalloc(1, backends[i]->size);
		*gc = (struct gc){ backends[i], vm, .address_mask = UINT64_MAX,
				   .resolve_lock = PTHREAD_MUTEX_INITIALIZER };
		TRY(classes_open(vm, &gc->classes, err));
		return backends[i]->open(gc, err);
	}
	if (vm_flag(vm, gc_serial.vm_flag, VM_FLAG_BOOL) == UNKNOWN)
		return source_read_failed(
			vm->source,
			mem_u8(vm->mem, vm_find(vm, "Universe::_collectedHeap"), &(uint8_t){ 0 }) ?:
				-EFAULT,
			"the JVM's flags", err);
	return fail(err, ENOTSUP,
		    "pid %d runs a collector that lull does not know; use Serial, Parallel, CMS, "
		    "G1, Shenandoah, ZGC or Epsilon",
		    vm->source->pid);
}

void gc_close(struct gc *gc, bool exiting)
{
	if (!gc)
		return;
	clock_stop(&gc->clock, exiting);
	if (gc->pauses)
		full_marking_close(&gc->pauses->marking, exiting);
	if (gc->backend->close)
		gc->backend->close(gc);
	gc_forget_names(gc);
	classes_close(gc->classes);
	free(gc);
}

struct probe_set gc_collection_probes(uint32_t ring_bytes)
{
	struct probe_set set = {
		.tracepoints = { { "hotspot:mem__pool__gc__begin",
				   { RECORD_GC_BEGIN, SUBJECT_MANAGER_NAME,
				     .epoch = EPOCH_YOUNG } },
				 { "hotspot:mem__pool__gc__end",
				   { RECORD_GC_END, SUBJECT_MANAGER_NAME } } },
		.ring_bytes = ring_bytes,
	};

	probe_set_add(&set, "GCMemoryManager::gc_begin",
		      (struct lull_site){ RECORD_GC_BEGIN, SUBJECT_MANAGER, .epoch = EPOCH_YOUNG });
	probe_set_add(&set, "GCMemoryManager::gc_end",
		      (struct lull_site){ RECORD_GC_END, SUBJECT_MANAGER });
	return set;
}

static struct probe_set list_probes(struct gc *gc, bool recording)
{
	struct probe_set set =
		gc_collection_probes(recording ? RECORDING_RING_BYTES : SCAN_RING_BYTES);

	if (gc->backend->probes)
		gc->backend->probes(gc, recording, &set);
	return set;
}

int gc_start_clock(struct gc *gc, enum clock_source wanted, bool recording, struct error *err)
{
	struct probe_set set;
	int ret;

	/* The pid in a core may be any process's by now. */
	if (gc->vm->source->file_name)
		gc->clock.source = CLOCK_SOURCE_POLL;
	if (gc->clock.source != CLOCK_SOURCE_AUTO)
		return 0;
	set = list_probes(gc, recording);
	ret = clock_start(&gc->clock, gc->vm->libjvm, gc->vm->source->pid, wanted, &set, err);
	vec_free(&set.specs);
	return ret;
}

enum clock_source gc_best_clock(struct gc *gc)
{
	struct probe_set set = list_probes(gc, false);
	enum clock_source best = clock_best(gc->vm->libjvm, &set);

	vec_free(&set.specs);
	return best;
}

void gc_allow_markings(struct gc *gc)
{
	struct pause_count count;

	if (gc->pauses && gc->clock.source == CLOCK_SOURCE_UPROBE &&
	    pauses_peek(gc->vm, gc->pauses, &count) == 0)
		full_marking_poll(&gc->pauses->marking, count.full);
}

bool gc_allow_stopped_marking(struct gc *gc, uint64_t cpu_ns, bool needs_marks, const char **phase)
{
	struct stopped_phase found = stopped_phase_find(gc->vm);

	*phase = found.name;
	if (!found.is_quiet || needs_marks || !gc->pauses || full_marking_now(&gc->pauses->marking))
		return false;
	gc->pauses->marking.is_stopped_inside = true;
	gc->pauses->marking.stopped_cpu_ns = cpu_ns;
	return true;
}

uint32_t gc_marking_now(const struct gc *gc)
{
	return full_marking_now(&gc->pauses->marking);
}

void gc_hold_marking(struct gc *gc, bool holds)
{
	struct full_marking *marking = &gc->pauses->marking;

	marking->is_stopped_inside = holds;
	marking->stopped_cpu_ns = source_cpu_ns(gc->vm->source);
	gc->clock.is_held = holds;
}

unsigned gc_collecting_percent(struct gc *gc)
{
	return full_marking_collecting_percent(&gc->pauses->marking);
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct region *)a)->start, ((const struct region *)b)->start);
}

static void place(struct space *space, const struct heap_listing *listing, uint64_t widest_gap)
{
	if (space->start != UNKNOWN)
		return;
	space->start = listing->start;
	space->end = listing->end;
	if (space->largest_free == UNKNOWN)
		space->largest_free =
			MIN(widest_gap, space->capacity - MIN(space->used, space->capacity));
}

static void place_generations(struct heap_listing *listing)
{
	vaddr_t previous_end = listing->start;
	uint64_t widest_gap = 0;

	vec_for_each(region, &listing->regions) {
		widest_gap = MAX(widest_gap, region->start - previous_end);
		previous_end = region->end;
	}
	widest_gap = MAX(widest_gap, listing->end - previous_end);
	for (size_t i = 0; i < listing->generation_count; i++) {
		place(&listing->generations[i].whole, listing, widest_gap);
		for (size_t space = 0; space < listing->generations[i].space_count; space++)
			place(&listing->generations[i].spaces[space], listing, widest_gap);
	}
}

int gc_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
		 struct error *err)
{
	vaddr_t previous_end = 0;
	uint64_t bytes = 0;

	*listing = (struct heap_listing){ .regions = { listing->regions.items, 0,
						       listing->regions.cap } };
	TRY(gc->backend->counters(gc, &listing->counters));
	TRY(gc->backend->list_heap(gc, urgency, listing, err));
	vec_sort(&listing->regions, by_start);
	vec_for_each(region, &listing->regions) {
		if (region->start < previous_end || region->top < region->start ||
		    region->end < region->top || region->generation >= listing->generation_count)
			return vm_unknown_layout(gc->vm, "the heap's regions overlap", err);
		previous_end = region->end;
		bytes += region->end - region->start;
	}
	if (bytes > MAX_HEAP_BYTES)
		return vm_unknown_layout(gc->vm, "a heap above the limit of 16 TiB", err);
	if (listing->end)
		place_generations(listing);
	return 0;
}

int gc_objects(struct gc *gc, const struct region *region, enum urgency urgency,
	       struct object_map *map)
{
	*map = (struct object_map){ .marked_end = region->start,
				    .bits = map->bits,
				    .top = region->top };
	return gc->backend->objects ? gc->backend->objects(gc, region, urgency, map) : 0;
}

int gc_confirm(struct gc *gc, uint64_t move_seq, int result)
{
	uint64_t now;

	TRY(gc_move_seq(gc, &now));
	return now == move_seq ? result : -EBUSY;
}

uint64_t *object_map_clear(struct object_map *map, vaddr_t start, vaddr_t marked_end,
			   uint32_t shift)
{
	map->marked_end = marked_end;
	map->shift = shift;
	map->bits.len = howmany(marked_end - start, 64ULL << shift);
	if (map->bits.len >= map->bits.cap) {
		map->bits.cap = map->bits.len + 1;
		map->bits.items = xrealloc(map->bits.items, map->bits.cap, sizeof(uint64_t));
	}
	return memset(map->bits.items, 0, map->bits.len * sizeof(uint64_t));
}

struct space space_unplaced(const char *name, uint64_t used, uint64_t capacity)
{
	return (struct space){ name, UNKNOWN, UNKNOWN, used, capacity, UNKNOWN };
}

/* A full collection leaves survivors in eden only once the old generation has no room for them. */
bool gc_has_eden(const struct heap_listing *listing)
{
	return listing->generations[0].space_count &&
	       !strcmp(listing->generations[0].spaces[0].name, "eden");
}

uint64_t gc_newly_allocated(const struct heap_listing *listing)
{
	const struct generation *young = listing->generations;
	const struct space *old = &listing->generations[listing->generation_count - 1].whole;

	if (!gc_has_eden(listing) || young->spaces[0].used > listing->used ||
	    old->used > (old->end - old->start) / 10 * 9)
		return 0;
	return young->spaces[0].used;
}
