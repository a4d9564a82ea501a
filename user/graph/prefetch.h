/*
 * A depth-first walk waits for memory several times at each object that lies far from the last.
 * What an array's next elements lead to can be fetched breadth first, so that those waits overlap.
 */
#pragma once

#include "graph/graph.h"

#define PREFETCH_SLOTS 32

/* Asks for the scattered objects below PREFETCH_SLOTS slots. It does not go beyond a node. */
void prefetch_below(const struct graph *graph, const struct block *block, uint32_t first_slot);

/* For a walk to call before it follows the slot `at` of an object whose slots stop at `end`. */
hot void prefetch_if_due(const struct graph *graph, const struct block *block, uint32_t at,
			 uint32_t end)
{
	if (unlikely(end - at >= PREFETCH_SLOTS && at % PREFETCH_SLOTS == 0))
		prefetch_below(graph, block, at);
}
