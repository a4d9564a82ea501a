#include "model_heap.h"

/* No multiple of 512, so that a block's first word of starts is partly another's. */
#define FIRST_ADDRESS 0x7000000128
#define MAX_BLOCK_SLOTS 30000

const char *const model_thread_names[MODEL_THREADS] = { "main", "reader", "writer" };

struct packer {
	const struct model_heap *heap;
	struct graph *graph;
	vaddr_t *addresses; /* of each object, and one past the last */
	uint32_t *classes; /* by class of the model: that of its objects in the graph */
	uint32_t first, end; /* the objects of the block in hand */
	struct block_builder *builder;
};

uint32_t model_add_class(struct model_heap *heap, struct model_class class)
{
	vec_push(&heap->classes, class);
	return heap->classes.len - 1;
}

uint32_t model_add_object(struct model_heap *heap, uint32_t class, uint32_t words, uint32_t slots)
{
	vec_push(&heap->objects, (struct model_object){ class, words, heap->slots.len, slots });
	while (slots--)
		vec_push(&heap->slots, MODEL_NULL);
	return heap->objects.len - 1;
}

enum tier model_slot_tier(enum model_kind kind, uint32_t slot)
{
	if (slot || kind < MODEL_SOFT)
		return TIER_STRONG;
	return kind == MODEL_SOFT ? TIER_SOFT : kind == MODEL_FINAL ? TIER_FINAL : TIER_NEVER;
}

static void add_class(struct graph *graph, const struct model_class *class, uint32_t thread_class)
{
	uint32_t index = graph->classes.len;
	bool is_array = class->kind == MODEL_ARRAY;

	vec_push(&graph->classes,
		 (struct graph_class){ .first_field = graph->fields.len,
				       .field_count = is_array ? 1 : class->field_count,
				       .kind = is_array ? CLASS_ARRAY : CLASS_INSTANCE,
				       .name = class->name,
				       .super = class->kind == MODEL_THREAD ? thread_class :
									      NO_INDEX,
				       .counted_as = index });
	if (is_array)
		vec_push(&graph->fields, (struct graph_field){ "", index, FIELD_ELEMENT });
	for (uint32_t i = 0; i < class->field_count; i++)
		vec_push(&graph->fields,
			 (struct graph_field){ class->fields[i], index,
					       class->kind == MODEL_STATICS ? FIELD_STATIC :
									      FIELD_INSTANCE,
					       model_slot_tier(class->kind, i),
					       i >= class->field_count - class->link_count });
}

/* A mirror is counted as the class that it stands for, so that its leaf tells which it is. */
static void add_classes(struct packer *p)
{
	size_t count = p->heap->classes.len;
	struct graph *graph = p->graph;

	vec_for_each(class, &p->heap->classes)
		add_class(graph, class, count);
	add_class(graph, &(struct model_class){ "java.lang.Thread" }, NO_INDEX);
	for (size_t i = 0; i < count; i++) {
		struct graph_class mirror = graph->classes.items[i];

		p->classes[i] = i;
		if (p->heap->classes.items[i].kind != MODEL_STATICS)
			continue;
		mirror.kind = CLASS_MIRROR;
		mirror.stands_for = i;
		p->classes[i] = graph->classes.len;
		vec_push(&graph->classes, mirror);
	}
}

static bool is_near(const struct packer *p, uint32_t target)
{
	return target >= p->first && target < p->end;
}

/* A source may give an object of the same block by its address, and may use an address twice. */
static uint16_t encode(struct packer *p, uint32_t slot, uint32_t target)
{
	struct block_builder *b = p->builder;

	if (target == MODEL_NULL)
		return NULL_SLOT;
	if (is_near(p, target) && slot % 7)
		return target - p->first;
	if (!b->far_count || b->far[b->far_count - 1] != p->addresses[target])
		b->far[b->far_count++] = p->addresses[target];
	return b->count + b->far_count - 1;
}

static void pack_object(struct packer *p, uint32_t index, struct block *late)
{
	const struct model_object *object = &p->heap->objects.items[index];
	const struct shape shape = { p->classes[object->class], object->words, object->slot_count };
	struct block_builder *b = p->builder;
	uint32_t slot = b->first_slot[index - p->first];
	bool may_be_late = p->heap->has_later_edges && model_kind_of(p->heap, index) != MODEL_ARRAY;

	if (!b->shape_count || memcmp(&b->shapes[b->shape_count - 1], &shape, sizeof(shape)) != 0)
		b->shapes[b->shape_count++] = shape;
	b->shape_of[index - p->first] = b->shape_count - 1;
	if (object->value)
		b->values[b->value_count++] =
			(struct object_value){ index - p->first, object->value };
	for (uint32_t i = 0; i < object->slot_count; i++, slot++) {
		uint32_t target = p->heap->slots.items[object->first_slot + i];
		bool is_late = may_be_late && target != MODEL_NULL && slot % 5 == 4;

		b->slots[slot] = is_late ? NULL_SLOT : encode(p, slot, target);
		if (is_late)
			vec_push(&late->later,
				 (struct later_edge){ slot, is_near(p, target),
						      .target = is_near(p, target) ?
									target - p->first :
									p->addresses[target] });
	}
	b->first_slot[index - p->first + 1] = slot;
}

static int pack_block(struct packer *p)
{
	vaddr_t start = p->addresses[p->first], end = p->addresses[p->end];
	autofree uint64_t *starts = xcalloc(block_start_words(start, end), sizeof(*starts));
	struct block_builder *b = p->builder;
	struct block late = { 0 }, *block;
	int ret;

	b->start = start;
	b->end = end;
	b->starts = starts;
	b->count = p->end - p->first;
	b->far_count = b->shape_count = b->value_count = 0;
	for (uint32_t i = p->first; i < p->end; i++) {
		uint64_t bit = (start % 512 + p->addresses[i] - start) / 8;

		starts[bit / 64] |= 1ULL << bit % 64;
		pack_object(p, i, &late);
	}
	vec_push(&p->graph->blocks, (struct block){ 0 });
	block = vec_last(&p->graph->blocks);
	ret = block_build(&p->graph->arena, b, block);
	block->later = late.later;
	block->generation = p->graph->blocks.len % 2;
	block->is_read_at_cut = p->first < p->heap->objects_at_cut;
	block->is_newer = p->first + p->heap->newer_objects >= p->heap->objects.len;
	return ret ?: block->is_newer ? block_uncount(&p->graph->arena, block) : 0;
}

int model_fill_graph(const struct model_heap *heap, struct graph *graph)
{
	static struct block_builder builder;
	const struct model_object *objects = heap->objects.items;
	const size_t count = heap->objects.len;
	autofree vaddr_t *addresses = xcalloc(count + 1, sizeof(*addresses));
	autofree uint32_t *classes = xcalloc(heap->classes.len, sizeof(*classes));
	struct packer p = { heap, graph, addresses, classes, .builder = &builder };

	add_classes(&p);
	addresses[0] = FIRST_ADDRESS;
	for (size_t i = 0; i < count; i++)
		addresses[i + 1] = addresses[i] + 8ULL * objects[i].words;
	for (size_t i = 0; i < MODEL_THREADS; i++)
		vec_push(&graph->thread_names, xstrdup(model_thread_names[i]));
	vec_for_each(root, &heap->roots)
		vec_push(&graph->roots,
			 (struct graph_root){ addresses[root->target], root->thread, root->kind });
	for (; p.first < count; p.first = p.end) {
		uint32_t limit = MIN(count, p.first + heap->block_objects), slots = 0;

		do
			slots += objects[p.end++].slot_count;
		while (p.end < limit && slots + objects[p.end].slot_count <= MAX_BLOCK_SLOTS);
		TRY(pack_block(&p));
	}
	return 0;
}

void model_free(struct model_heap *heap)
{
	vec_for_each(class, &heap->classes)
		free(class->name);
	vec_free(&heap->classes);
	vec_free(&heap->objects);
	vec_free(&heap->slots);
	vec_free(&heap->roots);
}
