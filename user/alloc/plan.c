#include "alloc/plan.h"

#include "gc/references.h"
#include "hotspot/continuations.h"
#include "hotspot/perf_data.h"
#include "hotspot/roots.h"
#include "hotspot/thread_copy.h"
#include "hotspot/tlabs.h"

#define IN_NEW_TLAB "AllocTracer::send_allocation_in_new_tlab"
#define OUTSIDE_TLAB "AllocTracer::send_allocation_outside_tlab"

static const char *const cleanups[] = { "ClassLoaderDataGraph::free_deallocate_lists",
					"ClassLoaderDataGraph::clean_deallocate_lists",
					"ClassLoaderDataGraph::walk_metadata_and_clean_metaspaces",
					NULL };

static int find_functions(const struct vm *vm, struct sampling_plan *plan, struct error *err)
{
	const char **functions = plan->functions;
	struct symbol symbol;

	if (!image_has_symtab(vm->libjvm))
		return fail(err, ENOENT,
			    "%s is stripped of the symbols that sampling allocations needs; "
			    "install the JDK's debug symbols",
			    basename(image_path(vm->libjvm)));
	functions[ALLOCATED_IN_NEW_TLAB] = vm_first_present(vm, IN_NEW_TLAB "_event", IN_NEW_TLAB);
	functions[ALLOCATED_OUTSIDE_TLAB] =
		vm_first_present(vm, OUTSIDE_TLAB "_event", OUTSIDE_TLAB);
	plan->purge = "ClassLoaderDataGraph::purge";
	plan->cleanups = cleanups;
	if (image_symbols(vm->libjvm, functions[ALLOCATED_IN_NEW_TLAB], &symbol, 1) &&
	    !strstr(symbol.mangled, "HeapWord"))
		return fail(err, ENOTSUP,
			    "JDK %s does not say where it allocates an object; use 8u272 or later",
			    vm->version);
	return 0;
}

static int place_virtual_threads(const struct vm *vm, const struct thread_layout *thread,
				 struct lull_sample_layout *layout, struct error *err)
{
	struct continuation_layout chunks;
	struct root_layout roots;

	if (thread->virtual_thread == UNKNOWN || !continuation_layout_read(vm, &chunks))
		return 0;
	TRY(root_layout_read(vm, &roots, err));
	layout->own_object = roots.thread_object;
	layout->mounted = thread->virtual_thread;
	layout->continuation = chunks.continuation;
	layout->tail = chunks.tail;
	layout->chunk_parent = chunks.parent;
	layout->chunk_sp = chunks.sp;
	layout->chunk_bottom = chunks.bottom;
	layout->chunk_frames = chunks.frames;
	return 0;
}

int sampling_plan_read(struct gc *gc, struct sampling_plan *plan, struct error *err)
{
	const struct vm *vm = gc->vm;
	vaddr_t has_redefined = vm_find(vm, "JvmtiExport::_has_redefined_a_class");
	struct thread_layout thread;
	struct tlab_layout tlab;
	struct code_cache code;

	if (!vm_flag_is_on(vm, "UseTLAB"))
		return fail(err, ENOTSUP,
			    "pid %d runs with -XX:-UseTLAB, so a probe would slow down every "
			    "allocation; start it without that flag",
			    vm->source->pid);
	TRY(find_functions(vm, plan, err));
	TRY(tlab_layout_read(vm, &tlab, err));
	TRY(thread_layout_read(vm, &thread, err));
	TRY(code_cache_open(&code, vm, err));
	plan->references = gc_reference_layout(gc);
	plan->layout = (struct lull_sample_layout){
		.allocated_bytes = tlab.allocated_bytes,
		.tlab_start = tlab.tlab + tlab.start,
		.tlab_top = tlab.tlab + tlab.top,
		.tlab_end = tlab.tlab + tlab.end,
		.last_sp = thread.anchor + thread.sp,
		.last_pc = thread.anchor + thread.pc,
		.last_fp = thread.anchor + thread.fp,
		.stack_base = thread.stack_base,
		.compilations = code.at.compilations == UNKNOWN ? 0 : code.at.compilations,
		.unloaded_classes = perf_data_find(vm, "java.cls.unloadedClasses"),
		.has_redefined = has_redefined == UNKNOWN ? 0 : has_redefined,
	};
	return place_virtual_threads(vm, &thread, &plan->layout, err);
}
