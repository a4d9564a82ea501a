/* How sampled objects are followed through G1's collections. */
#include "gc/follow.h"
#include "gc/g1/g1.h"

#define FIRST_JDK_WITH_REGION_ATTRIBUTES 13
#define FIRST_JDK_WITH_RETAINED_REGIONS 22
#define MAX_TYPE_STRIDE 8

/* A G1BiasedMappedArrayBase, from its last five members. */
struct biased_array {
	vaddr_t base;
	uint64_t length;
	vaddr_t biased_base;
	uint64_t bias;
	uint32_t shift;
};

/* The table that says which regions are being evacuated lies in the heap's own object. */
static bool find_types(const struct g1 *g1, struct lull_follow_layout *layout)
{
	const struct vm *vm = g1->gc.vm;
	bool has_attributes = vm->jdk >= FIRST_JDK_WITH_REGION_ATTRIBUTES;
	vaddr_t vtable = follow_vtable(
		vm, has_attributes ? "vtable for G1HeapRegionAttrBiasedMappedArray" :
				     "vtable for G1InCSetStateFastTestBiasedMappedArray");
	uint64_t size = MIN(vm_find(vm, "sizeof G1CollectedHeap"), G1_MAX_HEAP_OBJECT), stride,
		 at = 0;
	autofree uint8_t *heap = xcalloc(size, 1);
	struct biased_array array;

	if (!vtable || mem_read(vm->mem, vm->heap, heap, size) < 0)
		return false;
	while (at + 8 <= size && load_u64(heap, at) != vtable)
		at += 8;
	if (mem_read(vm->mem, vm->heap + at + g1->at.table_base, &array, sizeof(array)) < 0 ||
	    array.length != g1->region_count || array.shift != layout->region_shift || !array.bias)
		return false;
	stride = (array.base - array.biased_base) / array.bias;
	layout->young.types = array.base + has_attributes;
	layout->young.type_stride = stride;
	layout->young.least_type = !has_attributes;
	layout->young.failed_are_unmarked = vm->jdk >= FIRST_JDK_WITH_RETAINED_REGIONS;
	return at + 8 <= size && stride > has_attributes && stride <= MAX_TYPE_STRIDE;
}

static bool add_passes(const struct vm *vm, struct follow_plan *plan)
{
	follow_plan_add(
		plan,
		vm_first_present(vm, "G1ConcurrentMark::pre_concurrent_start",
				 vm_first_present(vm, "G1ConcurrentMark::pre_initial_mark",
						  "ConcurrentMark::checkpointRootsInitialPre")),
		(struct lull_pass){ .kind = PASS_MARKING_BEGINS });
	follow_plan_add(plan, "GCMemoryManager::gc_end",
			(struct lull_pass){ .kind = PASS_PAUSE_ENDS, .flags = PASS_SAME_PAUSE });
	if (!follow_plan_add_tracer(plan, vm, "vtable for G1NewTracer",
				    (struct lull_pass){ .kind = PASS_EVACUATED }) ||
	    !follow_plan_add_tracer(
		    plan, vm, "vtable for G1OldTracer",
		    (struct lull_pass){ .kind = PASS_MARKED_IN_BITMAP, .flags = PASS_ONLY_OLDER }))
		return false;
	if (vm->jdk == 8)
		return follow_plan_add_mark_sweep(plan, vm);
	follow_plan_add(plan, "G1FullCollector::phase3_adjust_pointers", PASS_OF_COMPACTION);
	return follow_plan_add_tracer(
		plan, vm, "vtable for G1FullGCTracer",
		(struct lull_pass){ .kind = PASS_MARKED_IN_BITMAP, .flags = PASS_THEN_MOVES });
}

int g1_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	      struct error *err)
{
	struct lull_follow_layout *layout = &plan->layout;
	struct g1 *g1 = g1_of(gc);
	const struct vm *vm = gc->vm;

	layout->heap_start = layout->bitmap.start = listing->start;
	layout->region_shift = __builtin_ctzll(g1->region_bytes);
	layout->bitmap.end = listing->end;
	layout->bitmap.shift = g1->marks.shift;
	layout->bitmap.alive = 1;
	layout->bitmap.bits[0] = g1->marks.bitmaps[0];
	layout->bitmap.bits[1] = g1->marks.bitmaps[1];
	layout->bitmap.finished = g1->marks.previous;
	layout->bitmap.first_object = g1->marks.objects[0];
	layout->large.least_bytes = g1->region_bytes / 2 + 1;
	layout->large.regions =
		vm_follow(vm, vm->heap, g1->at.manager + g1->at.table + g1->at.table_base);
	layout->large.tag = g1->at.tag;
	layout->large.starts_tag = g1->at.starts_humongous;
	if (!find_types(g1, layout))
		return vm_unknown_layout(vm, "G1's collection set", err);
	return add_passes(vm, plan) ? 0 : vm_unknown_layout(vm, "G1's tracers", err);
}
