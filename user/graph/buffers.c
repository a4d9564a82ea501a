#include "graph/buffers.h"

#include "base/text.h"

#define MAX_BUFFER_BYTES (1ULL << 47)
#define UNMAPPER "sun.nio.ch.FileChannelImpl$Unmapper"
/* From JDK 26 on, in place of a Cleaner (JDK-8344332). */
#define PHANTOM_CLEANER "java.nio.BufferCleaner$PhantomCleaner"
#define DEALLOCATOR "java.nio.DirectByteBuffer$Deallocator"

const char *buffers_value_field(const char *class_name)
{
	/* From JDK 14 on, an Unmapper is of a subclass. */
	bool is_unmapper = text_starts_with(class_name, "sun.nio.ch.FileChannelImpl$") &&
			   strstr(class_name, "Unmapper");

	return is_unmapper || !strcmp(class_name, DEALLOCATOR) ? "size" : NULL;
}

static bool is_cleaner(const struct graph_class *class)
{
	return !strcmp(class->name, "jdk.internal.ref.Cleaner") ||
	       !strcmp(class->name, "sun.misc.Cleaner") || !strcmp(class->name, PHANTOM_CLEANER);
}

bool buffers_need(const struct graph *graph, const struct graph_class *class)
{
	return class->kind == CLASS_INSTANCE &&
	       (is_cleaner(class) || graph_class_is(graph, class, "java.nio.DirectByteBuffer"));
}

/*
 * A Cleaner has a `next` of its own, beside that of Reference. It is the first of its slots so
 * named. A PhantomCleaner has a `node` until it has run.
 */
static bool has_run(const struct graph *graph, object_ref cleaner)
{
	const struct graph_class *class = graph_class_of(graph, cleaner);
	const struct block *block = graph_block(graph, cleaner);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(cleaner))];

	if (!strcmp(class->name, PHANTOM_CLEANER))
		return graph_follow(graph, cleaner, "node") == NO_OBJECT;
	for (uint32_t i = 0; i < class->field_count; i++)
		if (!strcmp(graph->fields.items[class->first_field + i].name, "next"))
			return graph_slot_target(graph, block, slots[i]) == cleaner;
	return false;
}

static void add_buffer(struct graph *graph, object_ref object, object_ref cleaner)
{
	bool is_phantom = !strcmp(graph_class_of(graph, cleaner)->name, PHANTOM_CLEANER);
	object_ref task = graph_follow(graph, cleaner, is_phantom ? "action" : "thunk");
	uint64_t index = object_index(task);
	const struct object_value *size;
	const struct block *block;

	graph->has_unknown_buffers |= !is_cleaner(graph_class_of(graph, cleaner));
	if (task == NO_OBJECT || has_run(graph, cleaner))
		return;
	block = graph_block(graph, task);
	size = bsearch(&index, block->values, block->value_count, sizeof(*size), compare_u64);
	if (size && graph_shape(graph, object)->words)
		vec_push(&graph->buffers,
			 (struct buffer){
				 object, size->value % MAX_BUFFER_BYTES,
				 graph_class_is(graph, graph_class_of(graph, task), UNMAPPER) ?
					 BUFFER_MAPPED :
					 BUFFER_DIRECT,
				 object == cleaner });
}

void buffers_list(struct graph *graph, const object_list *specials)
{
	vec_for_each(object, specials) {
		const struct graph_class *class = graph_class_of(graph, *object);
		object_ref cleaner;

		if (!buffers_need(graph, class))
			continue;
		cleaner = is_cleaner(class) ? *object : graph_follow(graph, *object, "cleaner");
		if (cleaner != NO_OBJECT)
			add_buffer(graph, *object, cleaner);
	}
}

const struct buffer *buffers_find(const struct graph *graph, object_ref object)
{
	const struct buffer *found =
		graph->buffers.len && graph_class_of(graph, object)->is_special ?
			bsearch(&object, graph->buffers.items, graph->buffers.len, sizeof(*found),
				compare_u64) :
			NULL;

	return found && !found->is_cleaner ? found : NULL;
}
