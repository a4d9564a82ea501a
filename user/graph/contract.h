/* Walks the graph depth first, tier by tier, and lists the nodes and the edges between them. */
#pragma once

#include "graph/nodes.h"

/* Needs nodes_index() before, and again afterwards, since it makes more objects nodes. */
int contract(struct nodes *nodes) must_check;
