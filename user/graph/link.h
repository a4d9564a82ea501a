/* Turns a graph's addresses into objects, and adds the edges that no field stands for. */
#pragma once

#include "graph/graph.h"

/*
 * Afterwards every slot is a strong edge, and an object's bit in `is_node` is set if several edges
 * lead to it, or if it has extra edges.
 */
int graph_link(struct graph *graph) must_check;

/* For one thread at a time. */
static inline void graph_make_node(const struct graph *graph, object_ref object)
{
	graph_block(graph, object)->is_node[object_index(object) / 64] |= 1ULL << object % 64;
}
