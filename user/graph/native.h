/* The memory that objects own outside the heap. docs/memory.md says how each kind is found. */
#pragma once

#include "graph/nodes.h"

/*
 * Once it is known what is reached: fills the graph's buffers, unreached_buffers and unowned, and
 * gives each node its own direct_bytes.
 */
void native_settle(struct nodes *nodes);

/* What the object owns, or NULL. */
const struct buffer *native_find(const struct graph *graph, object_ref object);
