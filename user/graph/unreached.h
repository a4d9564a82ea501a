/* The largest structures that no root leads to. They are dead, or their holders were missed. */
#pragma once

#include "graph/graph.h"

/*
 * Fills an empty list, after nodes_find(). Afterwards every object counts as reached.
 * `missed_bytes` gets what objects of newer blocks lead to, which was not dead yet.
 */
int unreached_find(struct graph *graph, unreached_list *largest, uint64_t *missed_bytes) must_check;
