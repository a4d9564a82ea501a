/* Finds an object of the graph in the JVM again, although collections may have moved it since. */
#pragma once

#include "graph/nodes.h"
#include "heap/objects.h"
#include "heap/roots.h"

struct locator {
	const struct nodes *nodes; /* of a graph that has kept its addresses */
	struct heap *heap; /* at any later listing */
	const struct region_index *regions; /* as they were for the graph */
	const struct root_list *roots;
};

/* Whether the object that the graph has at this address is still there. */
bool locator_is_unmoved(const struct locator *locator, vaddr_t address);

/*
 * `node` is the object's own, or one from which objects that are no nodes lead to it. Returns 1, or
 * 0 if it is lost. -EBUSY as heap.h says.
 */
int locator_find(const struct locator *locator, uint32_t node, object_ref object,
		 struct heap_object *found) must_check;
