/* Makes blocks of the objects that were fetched one by one. */
#pragma once

#include "live/fetch.h"

/* Makes it an extra edge from that address, unless it is of a field that holds nothing alive. */
void fetched_edge_add(const struct fetcher *f, struct fetched_edge edge, vaddr_t from,
		      struct graph *graph);

/* Adds them to a graph that has its classes and all its other blocks. */
int fetched_blocks_add(struct fetcher *f, struct graph *graph) must_check;
