#include "hprof/read/field_types.h"

#include "graph/block_index.h"

/* Of each class. */
#define ENOUGH_OBJECTS 2000

/* What a field was seen to hold. */
enum { OWN_CLASS = 1, OBJECT_ARRAY = 2, OTHER_ARRAY = 4, OTHER = 8 };

struct guesser {
	struct graph *graph;
	struct block_index index;
	uint32_t *objects; /* by class */
	uint8_t *seen; /* by field */
};

static uint8_t kind_of_target(const struct graph *graph, const struct graph_field *field,
			      object_ref target)
{
	uint32_t class = graph_class_of(graph, target)->counted_as;

	if (graph->classes.items[class].kind == CLASS_ARRAY)
		return strcmp(graph->classes.items[class].name, "[Ljava.lang.Object;") ?
			       OTHER_ARRAY :
			       OBJECT_ARRAY;
	while (class != NO_INDEX && class != field->class)
		class = graph->classes.items[class].super;
	return class == NO_INDEX ? OTHER : OWN_CLASS;
}

static void look_at(struct guesser *g, size_t index, uint32_t object)
{
	const struct graph *graph = g->graph;
	const struct block *block = &graph->blocks.items[index];
	const struct graph_class *class = &graph->classes.items[block_shape(block, object)->class];
	const uint16_t *slots = &block->slots[block_first_slot(block, object)];

	for (uint32_t i = 0; i < class->field_count; i++) {
		object_ref target = graph_slot_target(graph, block, slots[i]);

		if (slots[i] >= block->count && slots[i] != NULL_SLOT)
			target = block_index_find(&g->index, target);
		if (target != NO_OBJECT)
			g->seen[class->first_field + i] |= kind_of_target(
				graph, &graph->fields.items[class->first_field + i], target);
	}
}

static bool is_wanted(const struct guesser *g, const struct shape *shape)
{
	return shape->slots && g->graph->classes.items[shape->class].kind == CLASS_INSTANCE &&
	       g->objects[shape->class] < ENOUGH_OBJECTS;
}

static void look_at_block(struct guesser *g, size_t index)
{
	const struct block *block = &g->graph->blocks.items[index];
	bool has_any = false;

	for (uint32_t i = 0; i < block->shape_count; i++)
		has_any |= is_wanted(g, &block->shapes[i]);
	for (uint32_t i = 0; has_any && i < block->count; i++) {
		if (!is_wanted(g, block_shape(block, i)))
			continue;
		g->objects[block_shape(block, i)->class]++;
		look_at(g, index, i);
	}
}

/* As the fields of generic containers are named. */
static bool has_generic_name(const struct graph_field *field)
{
	static const char *const names[] = { "key", "value", "val", "item", "element", "elem" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(field->name, names[i]))
			return true;
	return false;
}

void field_types_guess(struct graph *graph)
{
	autofree uint32_t *objects = xcalloc(graph->classes.len, sizeof(*objects));
	autofree uint8_t *seen = xcalloc(graph->fields.len, sizeof(*seen));
	struct guesser g = { graph, block_index_of(graph), objects, seen };
	automap struct map by_name = {
		0
	}; /* each subclass has a copy of a field, with the same name */

	for (size_t i = 0; i < graph->blocks.len; i++)
		look_at_block(&g, i);
	block_index_free(&g.index);
	for (size_t i = 0; i < graph->fields.len; i++)
		if (seen[i])
			*map_at(&by_name, (uintptr_t)graph->fields.items[i].name) |= seen[i];
	vec_for_each(field, &graph->fields) {
		const uint64_t *kinds = map_find(&by_name, (uintptr_t)field->name);

		if (!kinds)
			continue;
		field->is_link = *kinds == OWN_CLASS;
		field->is_untyped = *kinds & OBJECT_ARRAY ||
				    (*kinds & OTHER && *kinds & OTHER_ARRAY) ||
				    (*kinds & OTHER && has_generic_name(field));
	}
}
