#include "gc/follow.h"

#define FIRST_JDK_WITH_SELF_FORWARDED_BIT 24
#define SELF_FORWARDED_BIT 4

/* From JDK 24 on a full collection keeps the class in the header, and puts an offset beside it. */
static int read_encoding(const struct vm *vm, struct lull_follow_layout *layout, struct error *err)
{
	vaddr_t base = vm_find(vm, "FullGCForwarding::_heap_base");
	uint32_t bits;

	if (vm->jdk < FIRST_JDK_WITH_SELF_FORWARDED_BIT)
		return 0;
	if (mem_gather(vm->mem,
		       (struct mem_span[]){
			       MEM_SPAN(base, layout->encoded_base),
			       MEM_SPAN(vm_find(vm, "FullGCForwarding::_num_low_bits"), bits) },
		       2) < 0)
		return vm_unknown_layout(vm, "FullGCForwarding", err);
	layout->encoded_mask = bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;
	layout->self_forwarded = SELF_FORWARDED_BIT;
	return 0;
}

int gc_follow_plan(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		   struct error *err)
{
	const struct object_layout *objects = &gc->vm->layout;

	plan->layout = (struct lull_follow_layout){ gc->address_mask,	 gc->address_base,
						    objects->key_offset, objects->key_mask,
						    objects->key_shift,	 objects->klass_base,
						    objects->klass_shift };
	if (!gc_ever_collects(gc))
		return 0;
	TRY(read_encoding(gc->vm, &plan->layout, err));
	return gc->backend->follow(gc, listing, plan, err);
}

void follow_plan_add(struct follow_plan *plan, const char *function, struct lull_pass pass)
{
	plan->functions[plan->count] = function;
	plan->passes[plan->count++] = pass;
}

/* An offset and the type come before the functions. */
vaddr_t follow_vtable(const struct vm *vm, const char *symbol)
{
	vaddr_t table = image_address(vm->libjvm, symbol);

	return table == UNKNOWN ? 0 : table + 16;
}

bool follow_plan_add_tracer(struct follow_plan *plan, const struct vm *vm, const char *symbol,
			    struct lull_pass pass)
{
	pass.vtable = follow_vtable(vm, symbol);
	if (pass.vtable)
		follow_plan_add(plan, "GCTracer::report_gc_reference_stats", pass);
	return pass.vtable;
}

/* Dead objects are overwritten before the new addresses are known, so it takes two passes. */
bool follow_plan_add_mark_sweep(struct follow_plan *plan, const struct vm *vm)
{
	follow_plan_add(plan,
			vm_first_present(vm, "MarkSweep::adjust_marks",
					 "PreservedMarks::adjust_during_full_gc"),
			PASS_OF_COMPACTION);
	return follow_plan_add_tracer(
		plan, vm, "vtable for SerialOldTracer",
		(struct lull_pass){ .kind = PASS_MARKED_IN_HEADER, .flags = PASS_THEN_MOVES });
}
