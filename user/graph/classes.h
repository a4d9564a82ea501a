/*
 * What keeps classes alive. Those of the bootstrap, platform and class path loaders are roots. Any
 * other class goes only together with its loader, so edges to it and from its objects lead to the
 * loader, which then dominates its classes and their static fields.
 */
#pragma once

#include "graph/graph.h"

/* Sets is_special where linking must look at each object of a class. */
void graph_mark_special_classes(struct graph *graph);

/* `specials` has the objects of those classes, in order. */
void graph_link_classes(struct graph *graph, const object_list *specials);

static inline bool class_is_thread_local_entry(const struct graph_class *class)
{
	return class->kind == CLASS_INSTANCE &&
	       !strcmp(class->name, "java.lang.ThreadLocal$ThreadLocalMap$Entry");
}

static inline bool field_is_thread_local_key(const struct graph_class *class,
					     const struct graph_field *field)
{
	return class_is_thread_local_entry(class) && !strcmp(field->name, "referent");
}
