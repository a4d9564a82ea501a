#include "graph/roots.h"

enum { ROOT_OBJECT, JNI_OBJECT, VM_OBJECT, FIRST_STACK_OBJECT };

static object_ref added_object(size_t first_block, size_t number)
{
	return object_ref_of(first_block + number / MAX_BLOCK_OBJECTS, number % MAX_BLOCK_OBJECTS);
}

static int add_objects(struct graph *graph, size_t count)
{
	autofree struct block_builder *builder = xcalloc(1, sizeof(*builder));

	builder->starts = builder->far;
	builder->shapes[builder->shape_count++] = (struct shape){ graph->classes.len };
	vec_push(&graph->classes,
		 (struct graph_class){ NO_OBJECT, .kind = CLASS_ROOT, .name = "", .super = NO_INDEX,
				       .counted_as = graph->classes.len, .mirror = NO_OBJECT });
	for (; count; count -= builder->count) {
		builder->count = MIN(count, MAX_BLOCK_OBJECTS);
		vec_push(&graph->blocks, (struct block){ 0 });
		TRY(block_build(&graph->arena, builder, vec_last(&graph->blocks)));
	}
	return 0;
}

static uint32_t add_thread_field(struct graph *graph, uint32_t thread, enum field_kind kind)
{
	vec_push(&graph->fields,
		 (struct graph_field){ graph->thread_names.items[thread], thread, kind,
				       kind == FIELD_LOCALS ? TIER_STACK : TIER_STRONG });
	return graph->fields.len - 1;
}

/* A thread that runs is a root of its own, whichever field leads to it. */
static void add_thread(struct graph *graph, struct map *threads, uint32_t thread, object_ref object)
{
	if ((*map_at(threads, object + 1))++ ||
	    !graph_class_is(graph, graph_class_of(graph, object), "java.lang.Thread"))
		return;
	vec_push(&graph->redirects, (struct redirect){ object, NO_OBJECT });
	vec_push(&graph->extras,
		 (struct extra_edge){ graph->root, object,
				      add_thread_field(graph, thread, FIELD_THREAD), true });
}

int graph_add_roots(struct graph *graph, const struct block_index *index)
{
	size_t first = graph->blocks.len, last = FIRST_STACK_OBJECT + graph->thread_names.len;
	bool has_virtual = false;
	automap struct map threads = { 0 };

	graph->root = added_object(first, ROOT_OBJECT);
	vec_push(&graph->extras,
		 (struct extra_edge){ graph->root, added_object(first, JNI_OBJECT), JNI_FIELD });
	vec_push(&graph->extras,
		 (struct extra_edge){ graph->root, added_object(first, VM_OBJECT), VM_FIELD });
	for (size_t i = 0; i < graph->thread_names.len; i++)
		vec_push(&graph->extras,
			 (struct extra_edge){ graph->root,
					      added_object(first, FIRST_STACK_OBJECT + i),
					      add_thread_field(graph, i, FIELD_LOCALS) });
	vec_for_each(root, &graph->roots) {
		object_ref target = block_index_find(index, root->target);
		size_t holder = root->kind == GRAPH_JNI	    ? JNI_OBJECT :
				root->kind == GRAPH_VM	    ? VM_OBJECT :
				root->kind == GRAPH_VIRTUAL ? last :
							      FIRST_STACK_OBJECT + root->thread;

		/* A guess may hit the start of a slice. */
		if (target == NO_OBJECT || graph_block(graph, target)->is_slice)
			continue;
		has_virtual |= root->kind == GRAPH_VIRTUAL;
		if (root->kind == GRAPH_LOCAL && root->frame)
			vec_push(&graph->locals,
				 (struct graph_local){ target, root->thread, root->frame - 1 });
		if (root->kind == GRAPH_THREAD)
			add_thread(graph, &threads, root->thread, target);
		else
			vec_push(&graph->extras, (struct extra_edge){ added_object(first, holder),
								      target, UNNAMED_FIELD });
	}
	if (has_virtual)
		vec_push(&graph->extras,
			 (struct extra_edge){ graph->root, added_object(first, last),
					      VIRTUAL_STACK_FIELD });
	return add_objects(graph, last + has_virtual);
}
