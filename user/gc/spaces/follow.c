/* How sampled objects are followed through the collections of Serial, CMS and Parallel. */
#include "gc/follow.h"
#include "gc/spaces/cms.h"

#define FIRST_JDK_WITHOUT_BLOCK_TABLE 23
/* A block of the summary must begin at a whole byte of the bitmap. */
#define MAX_SUMMARY_ALIGNMENT 128

static const struct lull_pass young_pass = { .kind = PASS_EVACUATED };

static void place_young(const struct heap_listing *listing, struct follow_plan *plan)
{
	plan->layout.young.start = listing->generations[YOUNG].whole.start;
	plan->layout.young.end = listing->generations[YOUNG].whole.end;
}

static int no_tracer(const struct vm *vm, struct error *err)
{
	return vm_unknown_layout(vm, "the collector's tracers", err);
}

int serial_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		  struct error *err)
{
	place_young(listing, plan);
	/* JDK 8 can pair it with Serial's old generation too. */
	follow_plan_add_tracer(plan, gc->vm, "vtable for ParNewTracer", young_pass);
	if (!follow_plan_add_tracer(plan, gc->vm, "vtable for DefNewTracer", young_pass) ||
	    !follow_plan_add_mark_sweep(plan, gc->vm))
		return no_tracer(gc->vm, err);
	return 0;
}

/* What is promoted during a marking is marked at once, so the bitmap has every old object. */
int cms_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	       struct error *err)
{
	plan->layout.bitmap.start = cms_of(gc)->marks_start;
	plan->layout.bitmap.end = listing->generations[OLD].whole.end;
	plan->layout.bitmap.shift = 3;
	plan->layout.bitmap.alive = 1;
	plan->layout.bitmap.bits[0] = cms_of(gc)->mark_bits;
	if (!follow_plan_add_tracer(plan, gc->vm, "vtable for CMSTracer",
				    (struct lull_pass){ .kind = PASS_MARKED_IN_BITMAP }))
		return no_tracer(gc->vm, err);
	return serial_follow(gc, listing, plan, err);
}

/* A ParallelCompactData. */
struct summary {
	vaddr_t start, region_memory;
	uint64_t reserved_bytes;
	vaddr_t regions;
	uint64_t region_count;
	vaddr_t block_memory, blocks;
	uint64_t block_count;
};

static bool find_summary(const struct vm *vm, struct lull_follow_layout *layout)
{
	uint64_t heap_words = (layout->bitmap.end - layout->bitmap.start) / 8;
	struct summary summary;

	if (mem_read(vm->mem, vm_find(vm, "PSParallelCompact::_summary_data"), &summary,
		     sizeof(summary)) < 0)
		return false;
	layout->summary.regions = summary.regions;
	layout->summary.blocks = summary.blocks;
	return layout->summary.end_bits && vm->layout.alignment <= MAX_SUMMARY_ALIGNMENT &&
	       summary.start == layout->bitmap.start &&
	       summary.region_count == howmany(heap_words, LULL_SUMMARY_REGION_WORDS) &&
	       summary.block_count == summary.region_count * (LULL_SUMMARY_REGION_WORDS /
							      LULL_SUMMARY_BLOCK_WORDS);
}

static int add_parallel_full(struct gc *gc, struct follow_plan *plan, struct error *err)
{
	const struct pauses *heap = &spaces_of(gc)->pauses;
	struct lull_follow_layout *layout = &plan->layout;
	const struct vm *vm = gc->vm;
	struct parallel_bitmap bitmap;

	if (!parallel_bitmap_read(gc, &bitmap))
		return vm_unknown_layout(vm, "Parallel's mark bitmap", err);
	layout->bitmap.start = heap->heap_start;
	layout->bitmap.end = heap->heap_end;
	layout->bitmap.shift = __builtin_ctz(vm->layout.alignment);
	layout->bitmap.alive = 1;
	layout->bitmap.bits[0] = bitmap.bits;
	layout->summary.end_bits = bitmap.end_bits;
	if (vm->jdk >= FIRST_JDK_WITHOUT_BLOCK_TABLE)
		follow_plan_add(plan, "PSParallelCompact::adjust_pointers", PASS_OF_COMPACTION);
	else if (find_summary(vm, layout))
		follow_plan_add(plan, "PSParallelCompact::post_compact",
				(struct lull_pass){ .kind = PASS_FORWARDED_IN_SUMMARY,
						    .flags = PASS_SAME_PAUSE });
	else
		return vm_unknown_layout(vm, "Parallel's summary", err);
	return follow_plan_add_tracer(plan, vm, "vtable for ParallelOldTracer",
				      (struct lull_pass){ .kind = PASS_MARKED_IN_BITMAP,
							  .flags = PASS_THEN_MOVES }) ?
		       0 :
		       no_tracer(vm, err);
}

int parallel_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		    struct error *err)
{
	const struct vm *vm = gc->vm;

	if (vm_flag_is_on(vm, "UseAdaptiveGCBoundary"))
		return fail(err, ENOTSUP,
			    "objects cannot be followed with -XX:+UseAdaptiveGCBoundary; leave out "
			    "--live");
	place_young(listing, plan);
	if (!follow_plan_add_tracer(plan, vm, "vtable for ParallelScavengeTracer", young_pass))
		return no_tracer(vm, err);
	if (vm_flag(vm, "UseParallelOldGC", VM_FLAG_BOOL))
		return add_parallel_full(gc, plan, err);
	return follow_plan_add_mark_sweep(plan, vm) ? 0 : no_tracer(vm, err);
}
