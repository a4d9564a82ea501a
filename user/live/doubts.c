#include "live/doubts.h"

#include "base/units.h"
#include "model/library.h"
#include "snapshot/doubts.h"

static bool links_to_itself(const struct graph *graph, object_ref object)
{
	const struct block *block = graph_block(graph, object);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];

	for (uint32_t i = 0; i < graph_shape(graph, object)->slots; i++)
		if (graph_slot_target(graph, block, slots[i]) == object)
			return true;
	return false;
}

/*
 * Once every chunk was read twice, a table that was replaced has been seen. What the last step of
 * the mending cures is a queue that is cut off, and that shows: its head is a node that was
 * dequeued.
 */
static bool may_be_torn(const struct snapshot *snapshot, const struct nodes *nodes)
{
	if (!snapshot->is_mending_given_up || !snapshot->is_swept)
		return snapshot->is_mending_given_up;
	vec_for_each(node, &nodes->all)
		if (library_links_dequeued_to_itself(
			    nodes->graph->classes.items[node->class].name) &&
		    links_to_itself(nodes->graph, node->object))
			return true;
	return false;
}

/* What hangs on nothing but a reference that the last sweep was the first to see. */
static uint64_t last_sweep_bytes(const struct nodes *nodes)
{
	autofree bool *is_counted = xcalloc(nodes->all.len, sizeof(*is_counted));
	uint64_t bytes = 0;

	vec_for_each(edge, &nodes->graph->extras) {
		uint32_t node = edge->is_of_last_sweep ? nodes_of_object(nodes, edge->to) : NO_NODE;

		if (node != NO_NODE && nodes->dominators.of[node].has_one_way &&
		    nodes->dominators.of[node].dominator == nodes_of_object(nodes, edge->from))
			is_counted[node] = true;
	}
	/* Each comes after its dominator. */
	for (size_t i = 1; i < nodes->all.len; i++) {
		uint32_t node = nodes->dominators.order[i];

		if (is_counted[nodes->dominators.of[node].dominator])
			is_counted[node] = true;
		else if (is_counted[node])
			bytes += nodes->all.items[node].bytes;
	}
	return bytes;
}

/* Two sweeps mend a collection's own links, but what changes hands can escape both. */
static uint64_t doubtful_bytes(const struct snapshot *snapshot,
			       const struct unreached_doubts *doubts)
{
	if (snapshot->whole_sweeps == SWEEPS)
		return 0;
	return snapshot->whole_sweeps ? doubts->largest_movable_bytes : doubts->largest_bytes;
}

void doubts_note(const struct snapshot *snapshot, const struct analysis *analysis,
		 const struct fetcher *fetcher, struct capture *capture)
{
	const struct nodes *nodes = &analysis->nodes;
	uint64_t reached = nodes->all.items[ROOT_NODE].bytes;
	uint64_t doubtful = doubtful_bytes(snapshot, &analysis->doubts);

	if (snapshot->young_mode == YOUNG_SEALED)
		capture_note(
			capture, NOTE_COUNTED_TWICE,
			"Collections came too fast to finish between two, so some objects that "
			"they moved may be counted twice.");
	if (snapshot->young_mode == YOUNG_LEFT_OUT)
		snapshot_note_young_left_out(reached, capture);
	if (snapshot->young_mode == YOUNG_LEFT_OUT && capture->heap.unreached_bytes > reached)
		capture_note(capture, NOTE_YOUNG_HOLD_MOST,
			     "Most of the heap was not reached, so its owner is unknown.");
	if (fetcher->has_skipped || may_be_torn(snapshot, nodes))
		capture_note(capture, NOTE_NOT_MENDED,
			     "Collections left no time to read again what the application changed "
			     "meanwhile, so a busy queue or map may be missing.");
	else if (snapshot_is_notable(doubtful, reached))
		snapshot_note_unreached(doubtful, reached, capture);
	else
		snapshot_note_changes(snapshot, capture_total(capture).instances, capture);
	if (snapshot_was_read_late(snapshot, capture_total(capture).instances) &&
	    snapshot_is_notable(analysis->dropped_bytes, reached))
		capture_note(capture, NOTE_NOT_MENDED,
			     "The application replaced about %s of objects before lull had read "
			     "their holders, so a cache that evicts this fast comes out too small.",
			     show_size(analysis->dropped_bytes).text);
	snapshot_note_last_sweep(last_sweep_bytes(nodes), reached, capture);
	if (snapshot_is_notable(analysis->doubts.missed_bytes, reached))
		capture_note(capture, NOTE_NOT_MENDED,
			     "The application still used %s of objects that were not reached. It "
			     "may have taken them out of their holders before those were read.",
			     show_size(analysis->doubts.missed_bytes).text);
	if (snapshot_is_notable(analysis->doubts.largest_bytes, reached))
		snapshot_note_unseen(snapshot, NOTE_NOT_MENDED, capture);
	if (fetcher->is_full)
		capture_note(
			capture, NOTE_BROKEN_REFERENCES,
			"Too many objects were made while the heap was read, so some of those and "
			"what only they hold are missing.");
}
