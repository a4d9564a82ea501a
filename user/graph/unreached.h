/* The largest structures that no root leads to. They are dead, or their holders were missed. */
#pragma once

#include "graph/graph.h"

/* Fills an empty list, after nodes_find(). Afterwards every object counts as reached. */
int unreached_find(struct graph *graph, unreached_list *largest) must_check;
