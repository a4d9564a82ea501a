/*
 * Each node is walked with the objects below it that are no nodes, after its dominator. A node is
 * blamed on its site, and any other object on the last named field above it.
 */
#include "waste/waste.h"

#include "waste/rules.h"

#define OBJECTS_BETWEEN_CHECKS (1 << 16)

/* What the one edge that leads to a node has said of it. */
struct node_mark {
	uint32_t field, finding, judged_length;
	bool is_met;
};

struct walker {
	struct judge judge;
	const struct sites *sites;
	struct node_mark *marks;
	VEC(struct visit) stack;
	uint32_t until_check;
};

static void mark_node(struct walker *w, object_ref object, struct node_mark mark)
{
	if (judge_holds_alone(&w->judge, object))
		w->marks[nodes_of_object(w->judge.nodes, object)] = mark;
}

/* The fields of a java.lang.Class itself are the JVM's. */
static uint32_t blame_beyond(struct steps *steps, const struct graph_class *class, uint32_t blame,
			     uint32_t field)
{
	const struct field_facts *facts = &steps->fields[field];

	if (class->kind == CLASS_MIRROR && facts->kind != STEP_STATIC)
		return 0;
	if (facts->kind != STEP_FIELD && facts->kind != STEP_STATIC)
		return blame;
	return facts->step ?: steps_of_field(steps, field);
}

static int follow_slots(struct walker *w, const struct visit *visit, uint32_t inner_length)
{
	struct graph *graph = w->judge.graph;
	const struct block *block = graph_block(graph, visit->object);
	const struct shape *shape = graph_shape(graph, visit->object);
	const struct graph_class *class = &graph->classes.items[shape->class];
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(visit->object))];
	const uint32_t inner_place = w->judge.rules[shape->class].inner_place;

	for (uint32_t i = shape->slots; i--;) {
		uint32_t field = class_field_at(class, i),
			 length = i == inner_place ? inner_length : 0;
		object_ref target;

		if (slots[i] == NULL_SLOT)
			continue;
		w->judge.layout.fields[field].is_filled = true;
		target = graph_slot_target(graph, block, slots[i]);
		if (target == NO_OBJECT)
			continue;
		if (block_has_node(graph_block(graph, target), object_index(target)))
			mark_node(w, target,
				  (struct node_mark){ field, visit->finding, length, true });
		else
			arena_push(&graph->arena, &w->stack,
				   (struct visit){
					   target, field,
					   blame_beyond(w->judge.steps, class, visit->blame, field),
					   visit->finding, length });
	}
	return 0;
}

/* What a wasted node dominates goes with it. */
static struct visit visit_of_node(const struct walker *w, uint32_t node)
{
	const struct nodes *nodes = w->judge.nodes;
	const struct node_mark *mark = &w->marks[node];

	return (struct visit){
		nodes->all.items[node].object,
		mark->is_met ? mark->field : nodes->all.items[node].named_by,
		findings_blame_of_site(w->sites, w->sites->walk->node_places[node].site),
		mark->is_met ? mark->finding :
			       w->marks[nodes->dominators.of[node].dominator].finding,
		mark->judged_length
	};
}

/* Field by field, as it was just written. A wider read would wait for those writes to land. */
hot struct visit pop(struct walker *w)
{
	const volatile struct visit *top = &w->stack.items[--w->stack.len];

	return (struct visit){ top->object, top->field, top->blame, top->finding,
			       top->judged_length };
}

static int walk_node(struct walker *w, uint32_t node)
{
	struct graph *graph = w->judge.graph;

	w->judge.node = node;
	arena_push(&graph->arena, &w->stack, visit_of_node(w, node));
	for (bool is_first = true; w->stack.len; is_first = false) {
		struct visit visit = pop(w);
		const struct shape *shape = graph_shape(graph, visit.object);
		uint32_t inner_length = 0;

		TRY(w->until_check++ % OBJECTS_BETWEEN_CHECKS ? 0 : graph_should_stop(graph));
		TRY(shape->words ? judge_object(&w->judge, &visit, &inner_length) : 0);
		if (is_first)
			w->marks[node].finding = visit.finding;
		TRY(shape->slots ? follow_slots(w, &visit, inner_length) : 0);
	}
	return 0;
}

static int walk_all(struct walker *w)
{
	const struct nodes *nodes = w->judge.nodes;
	struct graph *graph = w->judge.graph;

	TRY(duplicates_mark(graph));
	arena_new(&graph->arena, w->marks, nodes->all.len);
	vec_for_each(edge, &graph->extras)
		w->judge.layout.fields[edge->field].is_filled = true;
	for (size_t i = 1; i < nodes->all.len; i++)
		TRY(walk_node(w, nodes->dominators.order[i]));
	layout_add_findings(&w->judge.layout, &w->judge.findings);
	return 0;
}

int waste_find(const struct sites *sites, struct waste_list *list, waste_examples *examples,
	       uint64_t *unread_bytes)
{
	const struct places *places = sites->walk->places;
	struct graph *graph = places->nodes->graph;
	autofree struct class_rule *rules = rules_of_classes(graph);
	struct walker w = { { places->nodes,
			      graph,
			      places->steps,
			      rules,
			      { sites },
			      { graph },
			      layout_survey_new(graph) },
			    sites };
	int ret = walk_all(&w);

	if (!ret)
		waste_findings_list(&w.judge.findings, list, examples);
	*unread_bytes = w.judge.unread_bytes;
	arena_free(&graph->arena, w.marks);
	arena_free(&graph->arena, w.stack.items);
	waste_findings_free(&w.judge.findings);
	duplicates_free(&w.judge.duplicates);
	layout_survey_free(&w.judge.layout);
	return ret;
}
