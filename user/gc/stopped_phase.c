#include "gc/stopped_phase.h"

#include "hotspot/native_stack.h"

#define MAX_OVERLOADS 4

/* A phase comes before the collection that it is part of. Some are inlined in some builds. */
static const struct {
	struct stopped_phase phase;
	const char *functions[8];
} phases[] = {
	{ { "full, marking", true },
	  { "G1MarkSweep::mark_sweep_phase1", "G1FullCollector::phase1_mark_live_objects",
	    "G1FullCollector::phase2_prepare_compaction", "PSParallelCompact::marking_phase",
	    "PSMarkSweep::mark_sweep_phase1", "GenMarkSweep::mark_sweep_phase1",
	    "SerialFullGC::phase1_mark" } },
	{ { "full, adjusting references" },
	  { "G1MarkSweep::mark_sweep_phase3", "G1FullCollector::phase3_adjust_pointers",
	    "PSParallelCompact::adjust_pointers", "PSParallelCompact::adjust_roots",
	    "GenMarkSweep::mark_sweep_phase3" } },
	{ { "full, compacting" },
	  { "G1FullCollector::phase4_do_compaction", "PSParallelCompact::compact" } },
	{ { "full, outside its marking" },
	  { "G1MarkSweep::invoke_at_safepoint", "G1FullCollector::collect",
	    "PSParallelCompact::invoke_no_policy", "PSMarkSweep::invoke_no_policy",
	    "GenMarkSweep::invoke_at_safepoint", "SerialFullGC::invoke_at_safepoint" } },
	{ { "young" },
	  { "G1CollectedHeap::do_collection_pause_at_safepoint", "G1YoungCollector::collect",
	    "PSScavenge::invoke_no_policy", "PSScavenge::invoke", "DefNewGeneration::collect" } },
};

static bool is_among(const struct vm *vm, const char *function, const address_list *running)
{
	struct symbol overloads[MAX_OVERLOADS];
	size_t count = function ? image_symbols(vm->libjvm, function, overloads, MAX_OVERLOADS) : 0;

	vec_for_each(address, running)
		for (size_t i = 0; i < count; i++)
			if (overloads[i].address == *address)
				return true;
	return false;
}

struct stopped_phase stopped_phase_find(const struct vm *vm)
{
	autovec address_list pointers = { 0 }, running = { 0 };

	if (image_has_symtab(vm->libjvm))
		source_stack_pointers(vm->source, &pointers);
	vec_for_each(sp, &pointers)
		native_stack_functions(vm, *sp, &running);
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++)
		for (size_t name = 0; name < ARRAY_SIZE(phases[i].functions); name++)
			if (is_among(vm, phases[i].functions[name], &running))
				return phases[i].phase;
	return (struct stopped_phase){ "phase unknown" };
}
