/* A dump has no types of fields, and the owners depend on two kinds. What a field holds tells. */
#pragma once

#include "graph/graph.h"

/* Sets is_link and is_untyped, in a graph that has its blocks and is not yet linked. */
void field_types_guess(struct graph *graph);
