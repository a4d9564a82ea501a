#include "graph/graph.h"

void graph_init(struct graph *graph)
{
	static const struct graph_field fields[] = {
		[UNNAMED_FIELD] = { "", NO_INDEX, FIELD_UNNAMED },
		[CLASS_FIELD] = { "class", NO_INDEX, FIELD_CLASS },
		[CONSTANTS_FIELD] = { "java.lang.Class.(constants)", NO_INDEX, FIELD_INSTANCE },
		[VIRTUAL_STACK_FIELD] = { "virtual threads", NO_INDEX, FIELD_ROOT, TIER_STACK },
		[LASTING_CLASS_FIELD] = { "loaded classes", NO_INDEX, FIELD_ROOT },
		[JNI_FIELD] = { "JNI global", NO_INDEX, FIELD_ROOT },
		[VM_FIELD] = { "JVM internal", NO_INDEX, FIELD_ROOT, TIER_STACK },
		[MISSING_HOLDER_FIELD] = { "holder not in the dump", NO_INDEX, FIELD_ROOT,
					   TIER_STACK },
	};

	pthread_mutex_init(&graph->arena.lock, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		vec_push(&graph->fields, fields[i]);
}

void graph_free(struct graph *graph)
{
	vec_for_each(block, &graph->blocks)
		block_free(&graph->arena, block);
	vec_free(&graph->blocks);
	vec_free(&graph->classes);
	vec_free(&graph->fields);
	vec_free(&graph->roots);
	text_list_free(&graph->thread_names);
	vec_free(&graph->locals);
	vec_free(&graph->sought);
	vec_free(&graph->extras);
	map_free(&graph->aliases);
	vec_free(&graph->redirects);
	vec_free(&graph->native_objects);
	vec_free(&graph->buffers);
	unowned_list_free(&graph->unowned);
	arena_close(&graph->arena);
}

uint32_t graph_first_extra(const struct graph *graph, object_ref object)
{
	const struct block *block = graph_block(graph, object);
	size_t low = block->first_extra, end = low + block->extra_count, high = end;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (graph->extras.items[middle].from < object)
			low = middle + 1;
		else
			high = middle;
	}
	return low < end && graph->extras.items[low].from == object ? low : NO_INDEX;
}

object_ref graph_follow(const struct graph *graph, object_ref object, const char *name)
{
	const struct block *block = graph_block(graph, object);
	const struct graph_class *class = graph_class_of(graph, object);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];

	/* Backwards, to the field of the topmost class, which is the JDK's. */
	for (uint32_t i = MIN(graph_shape(graph, object)->slots, class->field_count); i--;) {
		const struct graph_field *field = &graph->fields.items[class->first_field + i];

		if (field->kind == FIELD_INSTANCE && !strcmp(field->name, name))
			return graph_slot_target(graph, block, slots[i]);
	}
	return NO_OBJECT;
}

bool graph_class_is(const struct graph *graph, const struct graph_class *class, const char *name)
{
	while (strcmp(class->name, name) != 0) {
		if (class->super == NO_INDEX)
			return false;
		class = &graph->classes.items[class->super];
	}
	return true;
}
