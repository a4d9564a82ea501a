/* The dominator tree and the cheapest paths of any graph in which node 0 reaches every other. */
#pragma once

#include "graph/arena.h"

struct edge {
	uint32_t from, to, cost;
};

/* Its items are in an arena. */
typedef VEC(struct edge) edge_list;

struct node_place {
	uint32_t dominator; /* the immediate one */
	uint32_t previous, cost; /* the last edge of its cheapest path */
	bool has_one_way; /* all paths to it end in one and the same edge */
};

struct dominators {
	struct node_place *of; /* by node */
	uint32_t *order; /* the nodes, each after its dominator */
};

/* Fills a zeroed result, which the caller frees whatever the outcome. Frees the edges. */
int dominators_find(struct arena *arena, size_t count, edge_list *edges,
		    struct dominators *result) must_check;

void dominators_free(struct arena *arena, struct dominators *dominators);
