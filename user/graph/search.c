#include "graph/search.h"

struct searcher {
	const struct graph *graph;
	size_t most;
	search_judge *judge;
	void *context;
	search_steps *steps;
};

/* Returns whether to stop. */
static bool meet(const struct searcher *s, struct search_step step)
{
	enum search_verdict verdict;

	if (step.object == NO_OBJECT)
		return false;
	verdict = s->judge(
		step.object,
		block_has_node(graph_block(s->graph, step.object), object_index(step.object)),
		s->context);
	if (verdict == SEARCH_STOP || (verdict == SEARCH_ENTER && s->steps->len < s->most))
		vec_push(s->steps, step);
	return verdict == SEARCH_STOP;
}

static bool follow(const struct searcher *s, uint32_t from)
{
	const struct graph *graph = s->graph;
	object_ref object = s->steps->items[from].object;
	const struct graph_class *class = graph_class_of(graph, object);
	const struct block *block = graph_block(graph, object);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];

	for (uint32_t i = 0; i < graph_shape(graph, object)->slots; i++)
		if (meet(s, (struct search_step){ graph_slot_target(graph, block, slots[i]), from,
						  i }))
			return true;
	if (!block_has_node(block, object_index(object)))
		return false;
	for (size_t i = graph_first_extra(graph, object);
	     i < graph->extras.len && graph->extras.items[i].from == object; i++) {
		const struct extra_edge *edge = &graph->extras.items[i];
		uint32_t place = edge->field - class->first_field;
		bool has_slot = class->kind != CLASS_ARRAY && place < class->field_count;

		if (graph->fields.items[edge->field].tier != TIER_NEVER &&
		    meet(s, (struct search_step){ edge->to, from, has_slot ? place : NO_INDEX }))
			return true;
	}
	return false;
}

bool graph_search(const struct graph *graph, object_ref start, size_t most, search_judge *judge,
		  void *context, search_steps *steps)
{
	const struct searcher s = { graph, most, judge, context, steps };

	steps->len = 0;
	vec_push(steps, (struct search_step){ start, NO_INDEX, NO_INDEX });
	for (uint32_t from = 0; from < steps->len; from++)
		if (follow(&s, from))
			return true;
	return false;
}
