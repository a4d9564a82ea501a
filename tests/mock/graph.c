#include "tests/mock/graph.h"

#include <assert.h>
#include <stdio.h>

#define ID_OFFSET 16
#define FIRST_REFERENCE_OFFSET 24
#define THREAD_CLASS (MOCK_FIRST_LINKED + 1)
#define STACK_WORDS (2 * MOCK_LOCALS + 1)

static uint32_t reference_bytes(const struct graph *graph)
{
	return graph->jvm->options.references == WIDE_REFERENCES ? 8 : 4;
}

static void declare_fields(const struct graph *graph, enum mock_class class)
{
	struct mock_declared_field fields[MOCK_CLASSES] = { { "id", "J", ID_OFFSET } };
	char names[MOCK_CLASSES][16];
	size_t count = 1;

	for (uint32_t i = 0; i < MOCK_STATICS + class - MOCK_FIRST_LINKED; i++, count++) {
		bool is_static = i < MOCK_STATICS;
		uint32_t nth = is_static ? i : i - MOCK_STATICS;

		snprintf(names[i], sizeof(names[i]), "%s%u", is_static ? "STATIC" : "field", nth);
		fields[count] = (struct mock_declared_field){ names[i], "Ljava/lang/Object;",
							      (is_static ? MOCK_STATICS_OFFSET :
									   FIRST_REFERENCE_OFFSET) +
								      nth * reference_bytes(graph),
							      is_static };
	}
	mock_declare(class, fields, count);
}

static uint64_t add_node(struct graph *graph, enum mock_class class, uint32_t length,
			 uint32_t references)
{
	struct node node = { class, length };

	while (node.targets.len < references)
		vec_push(&node.targets, NO_NODE);
	vec_push(&graph->nodes, node);
	return mock_object_size(class, length);
}

/* A run of instances, or one array: mostly a short one, but now and then one of many chunks. */
static uint64_t add_some_nodes(struct graph *graph, struct dice *dice)
{
	enum mock_class class =
		MOCK_FIRST_LINKED - 2 + roll(dice, MOCK_CLASSES - MOCK_FIRST_LINKED + 2);
	uint32_t length = roll(dice, 8) ? roll_scale(dice, 10) : roll(dice, 1 << 17);
	uint64_t bytes = 0;

	if (class == MOCK_FIRST_LINKED - 2)
		return add_node(graph, MOCK_LONGS, length, 0);
	if (class == MOCK_FIRST_LINKED - 1)
		return add_node(graph, MOCK_OBJECTS, length, length);
	for (uint64_t count = 1 + roll_scale(dice, 9); count; count--)
		bytes += add_node(graph, class, 0, class - MOCK_FIRST_LINKED);
	return bytes;
}

/* There are more references than dice, so one roll seeds them all. */
static void link_nodes(struct graph *graph, struct dice *dice)
{
	unsigned short seed[3] = { roll(dice, 1 << 16) };
	uint64_t far_in_16 = roll_scale(dice, 4), count = graph->nodes.len;

	assert(count > MOCK_CLASSES);
	for (uint32_t i = 0; i < count; i++) {
		vec_for_each(target, &graph->nodes.items[i].targets) {
			uint64_t reach = (uint64_t)nrand48(seed) % 16 <= far_in_16 ? count : 8;

			if (nrand48(seed) % 4)
				*target = (i + (uint64_t)nrand48(seed) % reach) % count;
		}
	}
	graph->jni_global = roll(dice, count);
	for (size_t i = 0; i < MOCK_THREADS; i++)
		for (size_t local = 0; local < MOCK_LOCALS; local++)
			graph->threads[i].locals[local] = (uint64_t)nrand48(seed) % count;
}

void graph_roll(struct graph *graph, struct dice *dice, uint64_t bytes)
{
	struct mock_options options = { roll(dice, 3), 8U << roll(dice, 2) };

	options.is_jdk8 = options.header != COMPACT_HEADER && roll(dice, 2);
	options.references = roll(dice, 3);
	*graph = (struct graph){ mock_jvm_new(options) };
	graph->jvm->classes[THREAD_CLASS]->name = mock_symbol("java/lang/Thread");
	for (enum mock_class class = 0; class < MOCK_CLASSES; class ++) {
		uint32_t statics = class < MOCK_FIRST_LINKED ? 0 : MOCK_STATICS;

		if (statics)
			declare_fields(graph, class);
		add_node(graph, MOCK_MIRROR, statics, statics);
	}
	for (size_t i = 0; i < MOCK_THREADS; i++) {
		struct mock_thread *thread = graph->jvm->threads->items[i];

		thread->stack_size = 8ULL * STACK_WORDS;
		thread->sp = (vaddr_t)mock_allocate(thread->stack_size);
		thread->stack_base = thread->sp + thread->stack_size;
		graph->threads[i].object = graph->nodes.len;
		add_node(graph, THREAD_CLASS, 0, 1);
	}
	for (uint64_t made = 0; made < bytes && dice_left(dice);)
		made += add_some_nodes(graph, dice);
	link_nodes(graph, dice);
}

void mock_graph_free(struct graph *graph)
{
	vec_for_each(node, &graph->nodes)
		vec_free(&node->targets);
	vec_free(&graph->nodes);
}

static vaddr_t address_of(const struct graph *graph, uint32_t node)
{
	return node == NO_NODE ? 0 : graph->nodes.items[node].address;
}

static void store_reference(const struct graph *graph, vaddr_t slot, uint32_t node)
{
	uint64_t word = address_of(graph, node);

	if (word)
		word = (word - graph->jvm->oop_base) >> graph->jvm->oop_shift;
	memcpy((void *)slot, &word, reference_bytes(graph));
}

static void write_node(const struct graph *graph, uint32_t index)
{
	const struct node *node = &graph->nodes.items[index];
	vaddr_t at = node->address, first = at + FIRST_REFERENCE_OFFSET;

	memset((void *)at, 0, mock_object_size(node->class, node->length));
	mock_object(at, node->class, node->length);
	if (node->class == MOCK_MIRROR) {
		*(uint32_t *)(at + MOCK_STATIC_COUNT_OFFSET) = node->targets.len;
		*(void **)(at + MOCK_KLASS_OFFSET) = graph->jvm->classes[index];
		first = at + MOCK_STATICS_OFFSET;
	} else if (node->class >= MOCK_FIRST_LINKED) {
		*(uint64_t *)(at + ID_OFFSET) = node_value(index, 0);
	} else {
		first = at + (graph->jvm->classes[node->class]->layout_helper >> 16 & 0xff);
	}
	for (uint32_t i = 0; node->class == MOCK_LONGS && i < node->length; i++)
		((uint64_t *)first)[i] = node_value(index, i);
	for (size_t i = 0; i < node->targets.len; i++)
		store_reference(graph, first + i * reference_bytes(graph), node->targets.items[i]);
}

/* As in real frames, some references are full addresses, some are compressed, and some are none. */
static void write_stack(const struct graph *graph, size_t index)
{
	struct mock_thread *thread = graph->jvm->threads->items[index];
	uint64_t *words = (uint64_t *)thread->sp;

	words[STACK_WORDS - 1] = MOCK_NATIVE_ADDRESS;
	thread->object = address_of(graph, graph->threads[index].object);
	for (size_t i = 0; i < MOCK_LOCALS; i++) {
		uint32_t local = graph->threads[index].locals[i];

		words[2 * i] = address_of(graph, local);
		if (i % 3 && reference_bytes(graph) == 4) {
			words[2 * i] = 0;
			store_reference(graph, (vaddr_t)&words[2 * i] + 4 * (i % 3 - 1), local);
		}
		/* The middle of an object. */
		words[2 * i + 1] = address_of(graph, graph->threads[i % MOCK_THREADS].object) + 16;
	}
}

void graph_write(const struct graph *graph)
{
	struct mock_jvm *jvm = graph->jvm;
	struct mock_block *handles =
		jvm->options.is_jdk8 ? jvm->jni_handles :
				       ((struct mock_storage *)jvm->jni_handles)->array->blocks[0];

	for (uint32_t i = 0; i < graph->nodes.len; i++)
		write_node(graph, i);
	for (enum mock_class class = 0; class < MOCK_CLASSES; class ++) {
		void **mirror = &jvm->classes[class]->mirror;

		*(vaddr_t *)(jvm->options.is_jdk8 ? mirror : *mirror) = address_of(graph, class);
	}
	for (size_t i = 0; i < MOCK_THREADS; i++)
		write_stack(graph, i);
	handles->slots[0] = address_of(graph, graph->jni_global);
}

bool *graph_reachable(const struct graph *graph)
{
	bool *reached = xcalloc(graph->nodes.len, sizeof(*reached));
	autovec VEC(uint32_t) ahead = { 0 };

	for (enum mock_class class = 0; class < MOCK_CLASSES; class ++)
		vec_push(&ahead, class);
	vec_push(&ahead, graph->jni_global);
	for (size_t i = 0; i < MOCK_THREADS; i++) {
		vec_push(&ahead, graph->threads[i].object);
		for (size_t local = 0; local < MOCK_LOCALS; local++)
			vec_push(&ahead, graph->threads[i].locals[local]);
	}
	while (ahead.len) {
		uint32_t node = ahead.items[--ahead.len];

		if (node == NO_NODE || reached[node])
			continue;
		reached[node] = true;
		vec_for_each(target, &graph->nodes.items[node].targets)
			vec_push(&ahead, *target);
	}
	return reached;
}
