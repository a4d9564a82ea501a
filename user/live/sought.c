#include "live/sought.h"

#include "owners/analysis.h"

void sought_add_to_graph(const struct sought_objects *sought, struct graph *graph)
{
	for (size_t i = 0; i < sought->count; i++)
		vec_push(&graph->sought, sought->all[i].address);
}

static bool has_class(const struct graph *graph, object_ref object, const char *name)
{
	return !strcmp(name, UNKNOWN_CLASS) ||
	       !strcmp(graph->classes.items[graph_class_of(graph, object)->counted_as].name, name);
}

void sought_settle(struct sought_objects *sought, const struct analysis *analysis, bool lacks_some)
{
	const struct graph *graph = analysis->nodes.graph;

	for (size_t i = 0; i < sought->count; i++) {
		struct sought_object *each = &sought->all[i];
		object_ref object = graph->sought.items[i];
		uint32_t node =
			object == NO_OBJECT ? NO_NODE : nodes_of_object(&analysis->nodes, object);

		if (!each->address)
			continue;
		if (object != NO_OBJECT && !has_class(graph, object, each->class_name))
			each->fate = SOUGHT_OTHER;
		else if (node != NO_NODE)
			each->fate = SOUGHT_REACHED;
		else if (!each->may_have_moved && (object != NO_OBJECT || !lacks_some))
			each->fate = SOUGHT_DEAD;
		each->owner =
			each->fate == SOUGHT_REACHED ? analysis_owner_of(analysis, node) : NO_INDEX;
	}
}
