/*
 * The contracted graph. Most objects have one edge that leads to them, so their holder dominates
 * them, and they need no place of their own. The rest are nodes: objects that several edges lead
 * to, and those where two ways to such an object part. So the immediate dominator of a node is a
 * node too, unless a single edge dominates it.
 */
#pragma once

#include "graph/dominators.h"
#include "graph/graph.h"

#define ROOT_NODE 0
#define NO_NODE UINT32_MAX

struct node {
	object_ref object;
	/*
	 * Its own and those of the objects below it that are no nodes; in the end, all it retains.
	 */
	uint64_t bytes, direct_bytes;
	uint32_t class;
	uint32_t first_extra; /* index into graph.extras, or NO_INDEX */
	uint32_t named_by; /* a field that leads to it, static if possible */
	uint8_t tier;
};

struct nodes {
	struct graph *graph;
	VEC(struct node) all; /* those that are reached */
	edge_list edges;
	/*
	 * For each bit of is_node: 0 if unreached, a node + 1, or REDIRECTED | a redirect's index.
	 */
	uint32_t *by_rank;
	size_t ranks;
	uint32_t *redirected; /* for each redirect: the same for its object, never REDIRECTED */
	struct dominators dominators;
};

#define REDIRECTED (1U << 31)

/* Finds all that a linked graph's root reaches, and its dominators. Fills a zeroed `nodes`. */
int nodes_find(struct graph *graph, struct nodes *nodes) must_check;
void nodes_free(struct nodes *nodes);

static inline uint64_t node_weight(const struct node *node)
{
	return node->bytes + node->direct_bytes;
}

static inline uint64_t nodes_total_weight(const struct nodes *nodes)
{
	return node_weight(&nodes->all.items[ROOT_NODE]);
}

hot bool block_has_node(const struct block *block, uint32_t object)
{
	return block->is_node[object / 64] >> object % 64 & 1;
}

/*
 * The entry of by_rank for an edge to an object whose bit is set. NULL if the edge leads nowhere.
 * Replaces *object if the edge is redirected.
 */
uint32_t *nodes_entry(const struct nodes *nodes, object_ref *object, bool is_direct);

/* The node of an object, whatever the redirects; NO_NODE if it is none, or is not reached. */
uint32_t nodes_of_object(const struct nodes *nodes, object_ref object);

/* Numbers the bits of is_node, and fills by_rank from the nodes so far. */
int nodes_index(struct nodes *nodes) must_check;
