/*
 * A JVM's classes in the terms of a graph. Each layout gives two: of its objects, and of its
 * mirror.
 */
#pragma once

#include "graph/graph.h"
#include "heap/layouts.h"

static inline uint32_t graph_class_at(uint32_t layout_index, bool is_mirror)
{
	return 2 * layout_index + is_mirror;
}

static inline uint32_t instance_class_of(const struct class_layout *layout)
{
	return graph_class_at(layout->index, false);
}

static inline uint32_t mirror_class_of(const struct class_layout *layout)
{
	return graph_class_at(layout->index, true);
}

static inline const struct class_layout *layout_of_class(const struct class_layouts *layouts,
							 uint32_t class)
{
	return layouts->all.items[class / 2];
}

/* The graph borrows the layouts' names. */
void classes_describe(const struct class_layouts *layouts, struct graph *graph);
