/* The Epsilon back end: one space, which is never collected. */
#include "gc/spaces/spaces.h"

static const struct vm_need space_needs[] = {
	VM_NEED(struct spaces_layout, bottom, "ContiguousSpace::_bottom", "Space::_bottom"),
	VM_NEED(struct spaces_layout, top, "ContiguousSpace::_top"),
	VM_NEED(struct spaces_layout, end, "ContiguousSpace::_end", "Space::_end"),
	VM_NEED(struct spaces_layout, old_space, "EpsilonHeap::_space"),
};

static int epsilon_open(struct gc *gc, struct error *err)
{
	TRY(spaces_open(gc, err));
	return vm_resolve(gc->vm, space_needs, &spaces_of(gc)->at, err);
}

static int list(struct spaces *spaces, struct pause_count count, struct heap_view *view)
{
	struct extent extent;

	TRY(spaces_follow(spaces, spaces->gc.vm->heap + spaces->at.old_space, &extent));
	view->generations[0].whole = spaces_add(view, "heap", 0, extent, count);
	view->generations[0].whole.end = spaces->pauses.heap_end;
	return 0;
}

static int epsilon_view(struct gc *gc, enum urgency urgency, struct heap_view *view,
			struct error *err)
{
	(void)urgency;
	return spaces_view(gc, list, view, err);
}

const struct gc_backend gc_epsilon = {
	.name = "Epsilon",
	.vm_flag = "UseEpsilonGC",
	.size = sizeof(struct spaces),
	.open = epsilon_open,
	.counters = spaces_counters,
	.view = epsilon_view,
	.verify = spaces_verify,
	.era = spaces_era,
};
