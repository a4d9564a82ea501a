/* How sampled objects are followed through Shenandoah's cycles. */
#include "gc/follow.h"
#include "gc/shenandoah/shenandoah.h"

#define CHOOSES_REGIONS "::prepare_regions_and_collection_set"

/* Each marking ends there, concurrent or degenerated. */
static bool add_markings(const struct gc *gc, struct follow_plan *plan)
{
	const struct vm *vm = gc->vm;
	const char *function = vm_first_present(vm, "ShenandoahGeneration" CHOOSES_REGIONS,
						"ShenandoahHeap" CHOOSES_REGIONS);
	struct lull_pass all = { .kind = PASS_MARKED_IN_BITMAP }, young = all, old = all;

	if (gc->generational) {
		all.vtable = follow_vtable(vm, "vtable for ShenandoahGlobalGeneration");
		young.vtable = follow_vtable(vm, "vtable for ShenandoahYoungGeneration");
		young.generation = SHEN_AFFILIATION_YOUNG;
		old.generation = SHEN_AFFILIATION_OLD;
		follow_plan_add(plan, function, young);
		follow_plan_add(plan, "ShenandoahOldGeneration" CHOOSES_REGIONS, old);
	}
	follow_plan_add(plan, function, all);
	return !gc->generational || (all.vtable && young.vtable);
}

int shen_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		struct error *err)
{
	const struct lull_pass evacuated = { .kind = PASS_FORWARDED_IN_HEADER,
					     .flags = PASS_ANY_OBJECT };
	const struct shenandoah *shen = shen_of(gc);
	struct lull_follow_layout *layout = &plan->layout;
	struct lull_pass compacted = PASS_OF_COMPACTION;

	layout->heap_start = layout->bitmap.start = listing->start;
	layout->region_shift = __builtin_ctzll(shen->region_bytes);
	layout->bitmap.end = listing->end;
	/* Each place has two bits: reached strongly, and reached only from a finalizer. */
	layout->bitmap.shift = __builtin_ctz(gc->vm->layout.alignment) - 1;
	layout->bitmap.alive = 3;
	layout->bitmap.bits[0] = shen->at.bitmap;
	layout->bitmap.tops = shen->at.tams;
	layout->bitmap.affiliations = shen->at.affiliations;
	follow_plan_add(plan, "ShenandoahHeap::update_heap_region_states", evacuated);
	/* A full collection can follow an evacuation that was given up halfway. */
	follow_plan_add(plan, "ShenandoahFullGC::do_it", evacuated);
	follow_plan_add(
		plan, "ShenandoahFullGC::phase2_calculate_target_addresses",
		(struct lull_pass){ .kind = PASS_MARKED_IN_BITMAP, .flags = PASS_SAME_PAUSE });
	compacted.flags |= PASS_ANY_OBJECT;
	follow_plan_add(plan, "ShenandoahFullGC::phase3_update_references", compacted);
	return add_markings(gc, plan) ? 0 :
					vm_unknown_layout(gc->vm, "Shenandoah's generations", err);
}
