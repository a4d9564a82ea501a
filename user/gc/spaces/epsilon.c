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

static int list(struct spaces *spaces, struct pause_count count, struct heap_listing *listing)
{
	struct extent extent;

	TRY(spaces_follow(spaces, spaces->gc.vm->heap + spaces->at.old_space, &extent));
	listing->generations[0].whole = spaces_add(listing, "heap", 0, extent, count);
	listing->generations[0].whole.end = spaces->pauses.heap_end;
	return 0;
}

static int epsilon_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			     struct error *err)
{
	(void)urgency;
	return spaces_list_heap(gc, list, listing, err);
}

const struct gc_backend gc_epsilon = {
	.name = "Epsilon",
	.vm_flag = "UseEpsilonGC",
	.size = sizeof(struct spaces),
	.open = epsilon_open,
	.counters = spaces_counters,
	.list_heap = epsilon_list_heap,
	.verify = spaces_verify,
	.move_seq = spaces_move_seq,
};
