/* The largest structures that no root leads to. They are dead, or their holders were missed. */
#pragma once

#include "graph/graph.h"

/* How much of what is not reached may be alive. */
struct unreached_doubts {
	/* What objects of newer blocks lead to, which was not dead yet; less the stand-ins of each
	 * class.
	 */
	uint64_t missed_bytes;
	/* Leaves out an array that begins a structure, which is mostly a buffer or an old version.
	 */
	uint64_t largest_bytes;
	/* Only what hangs on other objects than the nodes of collections, which no one hands
	 * around. */
	uint64_t largest_movable_bytes;
};

/* Fills an empty list, after nodes_find(). Afterwards every object counts as reached. */
int unreached_find(struct graph *graph, unreached_list *largest,
		   struct unreached_doubts *doubts) must_check;
