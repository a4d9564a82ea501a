/* Gives a graph its one root, and an object for each stack and each kind of handle. */
#pragma once

#include "graph/block_index.h"

/* The index is of no use afterwards. */
int graph_add_roots(struct graph *graph, const struct block_index *index) must_check;
