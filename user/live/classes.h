/* A JVM's classes in the terms of a graph. Each layout gives two: of its objects, and of its
 * mirror. */
#pragma once

#include "graph/graph.h"
#include "heap/layouts.h"

static inline uint32_t instance_class_of(const struct class_layout *layout)
{
	return 2 * layout->index;
}

static inline uint32_t mirror_class_of(const struct class_layout *layout)
{
	return 2 * layout->index + 1;
}

static inline const struct class_layout *layout_of_class(const struct class_layouts *layouts,
							 uint32_t class)
{
	return layouts->all.items[class / 2];
}

/* The graph borrows the layouts' names. */
void classes_describe(const struct class_layouts *layouts, struct graph *graph);

/*
 * Writes the offsets of the slots of an object that is no array, in the order of its class's
 * fields, and returns how many there are. `mirrored` is the class that it stands for, or NULL.
 */
size_t classes_slot_offsets(const struct class_layout *class, const struct class_layout *mirrored,
			    uint32_t *offsets);

/* That gives at most so many. */
static inline size_t classes_most_slots(const struct class_layout *class,
					const struct class_layout *mirrored)
{
	return class->references.len + (mirrored ? mirrored->statics.len : 0);
}

/* Where its objects have the value that the graph needs, or 0. */
uint32_t classes_value_offset(const struct class_layout *class);
