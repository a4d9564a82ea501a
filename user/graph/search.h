/* Goes through a small part of a linked graph, breadth first, and keeps the way to each object. */
#pragma once

#include "graph/nodes.h"

struct search_step {
	object_ref object;
	uint32_t from; /* an earlier step; the first has NO_INDEX */
	uint32_t
		place; /* of the slot in that one's object, or NO_INDEX for an edge that has none */
};

typedef VEC(struct search_step) search_steps;

enum search_verdict { SEARCH_PASS, SEARCH_ENTER, SEARCH_STOP };

/* Only a node can be met twice. */
typedef enum search_verdict search_judge(object_ref object, bool is_node, void *context);

/* Replaces the steps, of which it takes about `most`. Returns whether the judge has stopped it, at
 * the last. */
bool graph_search(const struct graph *graph, object_ref start, size_t most, search_judge *judge,
		  void *context, search_steps *steps);
