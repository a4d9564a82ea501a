#include "graph/nodes.h"

#include "graph/contract.h"
#include "graph/link.h"
#include "graph/native.h"
#include "graph/stand_ins.h"

static uint32_t *rank_entry(const struct nodes *nodes, object_ref object)
{
	const struct block *block = graph_block(nodes->graph, object);
	uint32_t word = object_index(object) / 64;

	return &nodes->by_rank[block->nodes_before[word] +
			       count_bits(block->is_node[word] & ((1ULL << object % 64) - 1))];
}

uint32_t *nodes_entry(const struct nodes *nodes, object_ref *object, bool is_direct)
{
	uint32_t *entry = rank_entry(nodes, *object);

	if (*entry & REDIRECTED && !is_direct) {
		*object = nodes->graph->redirects.items[*entry & ~REDIRECTED].to;
		if (*object == NO_OBJECT)
			return NULL;
		entry = rank_entry(nodes, *object);
	}
	return *entry & REDIRECTED ? &nodes->redirected[*entry & ~REDIRECTED] : entry;
}

uint32_t nodes_of_object(const struct nodes *nodes, object_ref object)
{
	if (object == NO_OBJECT ||
	    !block_has_node(graph_block(nodes->graph, object), object_index(object)))
		return NO_NODE;
	return *nodes_entry(nodes, &object, true) - 1;
}

int nodes_index(struct nodes *nodes)
{
	struct graph *graph = nodes->graph;
	uint64_t count = 0;

	vec_for_each(node, &nodes->all)
		graph_make_node(graph, node->object);
	vec_for_each(block, &graph->blocks) {
		for (size_t i = 0; i < howmany(block->count, 64); i++) {
			block->nodes_before[i] = count;
			count += count_bits(block->is_node[i]);
		}
	}
	if (count >= REDIRECTED)
		return -E2BIG;
	arena_free(&graph->arena, nodes->by_rank);
	arena_new(&graph->arena, nodes->by_rank, count);
	nodes->ranks = count;
	for (size_t i = 0; i < nodes->all.len; i++)
		*rank_entry(nodes, nodes->all.items[i].object) = i + 1;
	for (size_t i = 0; i < graph->redirects.len; i++)
		*rank_entry(nodes, graph->redirects.items[i].object) = REDIRECTED | i;
	return 0;
}

static void sum_retained(struct nodes *nodes)
{
	for (size_t i = nodes->all.len - 1; i; i--) {
		uint32_t index = nodes->dominators.order[i];
		const struct node *node = &nodes->all.items[index];
		struct node *above = &nodes->all.items[nodes->dominators.of[index].dominator];

		above->bytes += node->bytes;
		above->direct_bytes += node->direct_bytes;
	}
}

/* For when objects have got other sizes. */
static int contract_again(struct nodes *nodes)
{
	struct graph *graph = nodes->graph;

	arena_free(&graph->arena, nodes->all.items);
	arena_free(&graph->arena, nodes->edges.items);
	*nodes =
		(struct nodes){ graph, .by_rank = nodes->by_rank, .redirected = nodes->redirected };
	memset(nodes->redirected, 0, graph->redirects.len * sizeof(*nodes->redirected));
	vec_for_each(block, &graph->blocks)
		block->reached_bytes = 0;
	return nodes_index(nodes) ?: contract(nodes);
}

int nodes_find(struct graph *graph, struct nodes *nodes)
{
	uint64_t stand_in_bytes;

	nodes->graph = graph;
	nodes->redirected = xcalloc(graph->redirects.len + 1, sizeof(*nodes->redirected));
	TRY(nodes_index(nodes));
	TRY(contract(nodes));
	TRY(stand_ins_count(graph, &stand_in_bytes));
	TRY(stand_in_bytes ? contract_again(nodes) : 0);
	TRY(nodes_index(nodes));
	TRY(graph_should_stop(graph));
	TRY(dominators_find(&graph->arena, nodes->all.len, &nodes->edges, &nodes->dominators));
	native_settle(nodes);
	sum_retained(nodes);
	return graph_should_stop(graph);
}

void nodes_free(struct nodes *nodes)
{
	struct arena *arena = nodes->graph ? &nodes->graph->arena : NULL;

	arena_free(arena, nodes->all.items);
	arena_free(arena, nodes->edges.items);
	arena_free(arena, nodes->by_rank);
	dominators_free(arena, &nodes->dominators);
	free(nodes->redirected);
	*nodes = (struct nodes){ 0 };
}
