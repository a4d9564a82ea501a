/*
 * The memory that ByteBuffers own outside the heap. An owner has a Cleaner, whose task knows the
 * size; slices and duplicates have none. The JDK lists every Cleaner until it has run, so all of
 * those are reached, and what they have beyond the reached buffers is not yet freed.
 */
#pragma once

#include "graph/graph.h"

/*
 * The name of the long field that a block must have as a value for objects of this class, or NULL.
 */
const char *buffers_value_field(const char *class_name);

/* Whether its objects are buffers or Cleaners. */
bool buffers_need(const struct graph *graph, const struct graph_class *class);

/* Fills graph->buffers, given a list in order that has all such objects. */
void buffers_list(struct graph *graph, const object_list *specials);

/* What the object owns, or NULL. */
const struct buffer *buffers_find(const struct graph *graph, object_ref object);
