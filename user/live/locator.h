/* Finds the objects of a graph where the graph came from, so that their values can be read. */
#pragma once

#include "graph/nodes.h"
#include "heap/objects.h"

struct locator {
	const struct nodes *nodes; /* of a graph that has kept its addresses */
	struct object_reader *objects;
	/*
	 * `node` is the object's own, or one from which objects that are no nodes lead to it.
	 * Returns 1, or 0 if it is lost.
	 */
	int (*find)(const struct locator *locator, uint32_t node, object_ref object,
		    struct heap_object *found);
	/* Ends some reads that gave `result`. Returns 1 if they must be done again. */
	int (*must_repeat)(const struct locator *locator, int result);
};
