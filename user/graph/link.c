#include "graph/link.h"

#include "base/threads.h"
#include "graph/block_index.h"
#include "graph/classes.h"
#include "graph/roots.h"

/* An array with so many slots is a node, so that threads can share the work below it. */
#define MANY_SLOTS 1024
/* How many far targets ahead to prefetch, if that one is not near the one before it. */
#define AHEAD 12
#define NEAR_BYTES (4 * KIB)

struct link_thread {
	uint8_t seen[NULL_SLOT + 1]; /* by slot value: bit 0 if once, and bit 1 if twice */
	extra_edges extras;
	object_list specials;
};

struct linker {
	struct graph *graph;
	struct block_index index;
	struct link_thread *threads;
	atomic_size_t next;
};

/* Other threads count edges into the same block. */
static void count_edges(struct linker *linker, size_t block, size_t word, uint64_t once,
			uint64_t twice)
{
	uint64_t *seen = &linker->graph->blocks.items[block].is_held[word];
	uint64_t *is_node = &linker->graph->blocks.items[block].is_node[word];

	if (!(once & ~__atomic_load_n(is_node, __ATOMIC_RELAXED)))
		return;
	twice |= __atomic_fetch_or(seen, once, __ATOMIC_RELAXED) & once;
	if (twice)
		__atomic_fetch_or(is_node, twice, __ATOMIC_RELAXED);
}

static void resolve_far(const struct linker *linker, struct block *block)
{
	uint64_t *far = block->far;

	for (uint32_t i = 0; i < block->far_count; i++) {
		if (i + AHEAD < block->far_count &&
		    far[i + AHEAD] - far[i + AHEAD - 1] + NEAR_BYTES > 2 * NEAR_BYTES)
			block_index_prefetch(&linker->index, far[i + AHEAD]);
		far[i] = block_index_find(&linker->index, far[i]);
	}
}

/* What is not strong leaves its slot. A weak edge is kept only as a thread-local's key. */
static void take_special(const struct graph *graph, struct link_thread *thread, object_ref object)
{
	const struct graph_class *class = graph_class_of(graph, object);
	struct block *block = graph_block(graph, object);
	uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];

	for (uint32_t i = 0; i < MIN(graph_shape(graph, object)->slots, class->field_count); i++) {
		const struct graph_field *field = &graph->fields.items[class->first_field + i];
		uint16_t *slot = &slots[i];
		object_ref target = graph_slot_target(graph, block, *slot);

		if (field->tier == TIER_STRONG || target == NO_OBJECT)
			continue;
		*slot = NULL_SLOT;
		if (field->tier < TIER_NEVER || field_is_thread_local_key(class, field))
			vec_push(&thread->extras,
				 (struct extra_edge){ object, target, class->first_field + i });
	}
	if (class->kind == CLASS_MIRROR || class->is_loader || class->native_role)
		vec_push(&thread->specials, object);
}

static void take_specials(const struct graph *graph, struct link_thread *thread, size_t index)
{
	const struct block *block = &graph->blocks.items[index];
	bool has_any = false;

	for (uint32_t i = 0; i < block->shape_count; i++)
		has_any |= graph->classes.items[block->shapes[i].class].is_special;
	for (uint32_t i = 0; has_any && i < block->count; i++)
		if (graph->classes.items[block_shape(block, i)->class].is_special)
			take_special(graph, thread, object_ref_of(index, i));
}

static void take_later_edges(const struct linker *linker, struct link_thread *thread, size_t index)
{
	const struct graph *graph = linker->graph;
	struct block *block = &graph->blocks.items[index];

	vec_for_each(edge, &block->later) {
		uint32_t holder = block_holder_of(block, edge->slot);
		struct extra_edge extra = { object_ref_of(index, holder),
					    .is_of_last_sweep = edge->is_of_last_sweep };

		extra.to = edge->is_near ? object_ref_of(index, edge->target) :
					   block_index_find(&linker->index, edge->target);
		extra.field = class_field_at(graph_class_of(graph, extra.from),
					     edge->slot - block_first_slot(block, holder));
		if (extra.to != NO_OBJECT && graph->fields.items[extra.field].tier < TIER_NEVER)
			vec_push(&thread->extras, extra);
	}
	vec_free(&block->later);
}

/* Bit `bit` of each of 64 bytes. */
static uint64_t gather_bits(const uint8_t *bytes, unsigned bit)
{
	uint64_t word = 0;

	for (size_t i = 0; i < 8; i++)
		word |= (load_u64(bytes, 8 * i) >> bit & 0x0101010101010101) * 0x0102040810204080 >>
			56 << 8 * i;
	return word;
}

static void prefetch_bits(const struct graph *graph, object_ref object)
{
	__builtin_prefetch(&graph_block(graph, object)->is_node[object_index(object) / 64]);
	__builtin_prefetch(&graph_block(graph, object)->is_held[object_index(object) / 64], 1);
}

static void count_block(struct linker *linker, uint8_t *seen, size_t index)
{
	const struct block *block = &linker->graph->blocks.items[index];
	const uint16_t *slots = block->slots;
	const uint32_t count = block->count, slot_count = block->slot_count;

	memset(seen, 0, count + block->far_count);
	for (uint32_t i = 0; i < slot_count; i++)
		seen[slots[i]] = seen[slots[i]] << 1 | 1;
	for (uint32_t i = 0; i < count; i += 64) {
		uint32_t end = MIN(i + 64, count);
		uint64_t mask = UINT64_MAX >> (i + 64 - end);
		uint32_t last_slot = end < count ? block_first_slot(block, end) : slot_count;

		for (uint32_t at = i;
		     last_slot - block_first_slot(block, i) >= MANY_SLOTS && at < end; at++)
			seen[at] |= block_shape(block, at)->slots >= MANY_SLOTS ? 3 : 0;
		count_edges(linker, index, i / 64, gather_bits(seen + i, 0) & mask,
			    gather_bits(seen + i, 1) & mask);
	}
	for (uint32_t i = 0; i < block->far_count; i++) {
		object_ref target = block->far[i];
		uint64_t times = seen[count + i];

		if (i + AHEAD < block->far_count && block->far[i + AHEAD] != NO_OBJECT)
			prefetch_bits(linker->graph, block->far[i + AHEAD]);
		if (target != NO_OBJECT)
			count_edges(linker, target >> 16, object_index(target) / 64,
				    (times & 1) << target % 64, (times >> 1 & 1) << target % 64);
	}
}

static int link_blocks(void *context, unsigned number)
{
	struct linker *linker = context;
	struct link_thread *thread = &linker->threads[number];

	for (size_t i; (i = linker->next++) < linker->index.count;) {
		TRY(graph_should_stop(linker->graph));
		resolve_far(linker, &linker->graph->blocks.items[i]);
		take_specials(linker->graph, thread, i);
		take_later_edges(linker, thread, i);
		count_block(linker, thread->seen, i);
	}
	return 0;
}

static void resolve_extras(struct graph *graph, const struct block_index *index)
{
	size_t kept = 0;

	vec_for_each(edge, &graph->extras) {
		edge->from = block_index_find(index, edge->from);
		edge->to = block_index_find(index, edge->to);
		/* A guess may hit the start of a slice. */
		if (edge->from != NO_OBJECT && edge->to != NO_OBJECT &&
		    (edge->field != VIRTUAL_STACK_FIELD || !graph_block(graph, edge->to)->is_slice))
			graph->extras.items[kept++] = *edge;
	}
	graph->extras.len = kept;
}

static int by_ends(const void *left, const void *right)
{
	const struct extra_edge *a = left, *b = right;

	return COMPARE(a->from, b->from) ?: COMPARE(a->field, b->field) ?: COMPARE(a->to, b->to);
}

static void settle_extras(struct graph *graph)
{
	struct extra_edge *all = graph->extras.items;
	size_t kept = 0;

	vec_sort(&graph->extras, by_ends);
	vec_for_each(edge, &graph->extras) {
		graph_make_node(graph, edge->from);
		graph_make_node(graph, edge->to);
		graph_block(graph, edge->to)->is_held[object_index(edge->to) / 64] |=
			1ULL << edge->to % 64;
		if (!kept || by_ends(&all[kept - 1], edge))
			all[kept++] = *edge;
	}
	graph->extras.len = kept;
	for (size_t i = kept; i--;) {
		graph_block(graph, all[i].from)->first_extra = i;
		graph_block(graph, all[i].from)->extra_count++;
	}
}

static int link_all(struct linker *linker, object_list *specials)
{
	struct graph *graph = linker->graph;

	resolve_extras(graph, &linker->index);
	vec_for_each(object, &graph->sought)
		*object = *object ? block_index_find(&linker->index, *object) : NO_OBJECT;
	TRY(threads_run(graph->threads, link_blocks, linker));
	for (unsigned i = 0; i < graph->threads; i++) {
		vec_for_each(edge, &linker->threads[i].extras)
			vec_push(&graph->extras, *edge);
		vec_for_each(object, &linker->threads[i].specials)
			vec_push(specials, *object);
	}
	vec_sort(specials, compare_u64);
	return graph_add_roots(graph, &linker->index);
}

int graph_link(struct graph *graph)
{
	struct linker linker = { graph, block_index_of(graph),
				 .threads = xcalloc(graph->threads, sizeof(struct link_thread)) };
	autovec object_list specials = { 0 };
	int ret;

	graph_mark_special_classes(graph);
	ret = link_all(&linker, &specials);
	for (unsigned i = 0; i < graph->threads; i++) {
		vec_free(&linker.threads[i].extras);
		vec_free(&linker.threads[i].specials);
	}
	for (size_t i = 0; !graph->keeps_addresses && i < graph->blocks.len; i++) {
		arena_free(&graph->arena, graph->blocks.items[i].starts);
		graph->blocks.items[i].starts = NULL;
	}
	block_index_free(&linker.index);
	free(linker.threads);
	TRY(ret);
	vec_for_each(object, &specials) {
		graph_make_node(graph, *object);
		if (graph_class_of(graph, *object)->native_role)
			vec_push(&graph->native_objects, *object);
	}
	vec_for_each(object, &graph->sought)
		if (*object != NO_OBJECT)
			graph_make_node(graph, *object);
	graph_link_classes(graph, &specials);
	settle_extras(graph);
	return 0;
}
