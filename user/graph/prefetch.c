#include "graph/prefetch.h"

#include "graph/nodes.h"

/* More would push the first out of the cache, or their pages out of the TLB. */
#define MAX_OBJECTS 256
#define MAX_SLOTS_EACH 8
/* Objects this close share their lines of the cache. */
#define NEAR_OBJECTS 32

struct wanted {
	const struct block *block;
	uint32_t object;
	uint16_t at, end; /* its slots, once they are known */
};

struct queue {
	const struct graph *graph;
	size_t len;
	struct wanted items[MAX_OBJECTS];
};

/* Leaves out a target that is near the one before it, or for the first near `last`. */
static void add_targets(struct queue *queue, const struct block *from, uint32_t at, uint32_t end,
			object_ref last)
{
	for (; at < end && queue->len < MAX_OBJECTS; at++) {
		object_ref target = graph_slot_target(queue->graph, from, from->slots[at]);
		uint32_t object = object_index(target);
		const struct block *block;

		if (target == NO_OBJECT)
			continue;
		if (target - last + NEAR_OBJECTS > 2 * NEAR_OBJECTS) {
			block = graph_block(queue->graph, target);
			__builtin_prefetch(&block->is_node[object / 64]);
			__builtin_prefetch(&block->is_reached[object / 64]);
			__builtin_prefetch(&block->shape_of[object << block->has_wide_shapes]);
			__builtin_prefetch(&block->pair_slots[object / 2]);
			__builtin_prefetch(block->shapes);
			queue->items[queue->len++] = (struct wanted){ block, object };
		}
		last = target;
	}
}

static void find_slots(struct wanted *wanted)
{
	const struct block *block = wanted->block;

	if (block_has_node(block, wanted->object)) {
		__builtin_prefetch(&block->nodes_before[wanted->object / 64]);
		return;
	}
	wanted->at = block_first_slot(block, wanted->object);
	wanted->end = wanted->at + MIN(block_shape(block, wanted->object)->slots, MAX_SLOTS_EACH);
	__builtin_prefetch(&block->slots[wanted->at]);
}

static void find_far_targets(const struct wanted *wanted)
{
	const struct block *block = wanted->block;

	for (uint32_t at = wanted->at; at < wanted->end; at++)
		if (block->slots[at] >= block->count && block->slots[at] != NULL_SLOT)
			__builtin_prefetch(&block->far[block->slots[at] - block->count]);
}

/* Each loop asks for what the next one reads. */
void prefetch_below(const struct graph *graph, const struct block *block, uint32_t first_slot)
{
	struct queue queue;

	queue.graph = graph;
	queue.len = 0;
	add_targets(&queue, block, first_slot, first_slot + PREFETCH_SLOTS,
		    graph_slot_target(graph, block, block->slots[first_slot]));
	for (size_t first = 0, end; first < (end = queue.len); first = end) {
		for (size_t i = first; i < end; i++)
			find_slots(&queue.items[i]);
		for (size_t i = first; i < end; i++)
			find_far_targets(&queue.items[i]);
		for (const struct wanted *each = queue.items + first; each < queue.items + end;
		     each++)
			add_targets(&queue, each->block, each->at, each->end,
				    object_ref_of(each->block - graph->blocks.items, each->object));
	}
}
