#include "graph/stand_ins.h"

#include "graph/nodes.h"

/* Fewer are not worth two more passes over the graph. */
#define OBJECTS_PER_STAND_IN 2000
/* Enough for a key that is a String. */
#define OWN_DEPTH 3
/* Nothing tells that the lost holder had a larger object too. */
#define MAX_OWN_BYTES 128

struct finder {
	struct graph *graph;
	size_t *first_word; /* by block */
	/* These two are in the arena. */
	uint64_t *is_orphan; /* a bit for each older object that may lack a counted holder */
	object_list stand_ins;
};

/* Is given each slot of a reached object that is not null. Returns 0, or a negative errno. */
typedef int edge_visitor(struct finder *f, object_ref from, object_ref to);

static bool is_reached(const struct graph *graph, object_ref object)
{
	return graph_block(graph, object)->is_reached[object_index(object) / 64] >> object % 64 & 1;
}

static bool is_uncounted(const struct graph *graph, object_ref object)
{
	return graph_block(graph, object)->has_uncounted && !graph_shape(graph, object)->words;
}

static uint64_t *orphan_word(const struct finder *f, object_ref object)
{
	return &f->is_orphan[f->first_word[object >> 16] + object_index(object) / 64];
}

static int visit_slots(struct finder *f, object_ref object, edge_visitor *visit)
{
	const struct block *block = graph_block(f->graph, object);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];

	for (uint32_t i = 0, count = graph_shape(f->graph, object)->slots; i < count; i++) {
		object_ref target = graph_slot_target(f->graph, block, slots[i]);

		TRY(target == NO_OBJECT ? 0 : visit(f, object, target));
	}
	return 0;
}

static int visit_objects(struct finder *f, bool are_uncounted, edge_visitor *visit)
{
	for (size_t index = 0; index < f->graph->blocks.len; index++) {
		const struct block *block = &f->graph->blocks.items[index];

		if (are_uncounted && !block->has_uncounted)
			continue;
		TRY(graph_should_stop(f->graph));
		for (uint32_t i = 0; i < block->count; i++)
			if (is_reached(f->graph, object_ref_of(index, i)) &&
			    is_uncounted(f->graph, object_ref_of(index, i)) == are_uncounted)
				TRY(visit_slots(f, object_ref_of(index, i), visit));
	}
	return 0;
}

static int set_orphan(struct finder *f, object_ref from, object_ref to)
{
	(void)from;
	*orphan_word(f, to) |= (uint64_t)(graph_shape(f->graph, to)->words > 0) << to % 64;
	return 0;
}

static int clear_orphan(struct finder *f, object_ref from, object_ref to)
{
	(void)from;
	*orphan_word(f, to) &= ~(1ULL << to % 64);
	return 0;
}

/* What only a stand-in holds goes with it, but not the next node of a list. */
static int add_if_own(struct finder *f, object_ref from, object_ref to)
{
	if (is_uncounted(f->graph, to) &&
	    block_true_bytes(graph_block(f->graph, to), object_index(to)) <= MAX_OWN_BYTES &&
	    !block_has_node(graph_block(f->graph, to), object_index(to)) &&
	    graph_shape(f->graph, to)->class != graph_shape(f->graph, from)->class)
		arena_push(&f->graph->arena, &f->stand_ins, to);
	return 0;
}

/* Of an array that is copied again and again, each version may have orphans of its own. */
static int add_if_orphan(struct finder *f, object_ref from, object_ref to)
{
	if (!(*orphan_word(f, to) >> to % 64 & 1) ||
	    graph_class_of(f->graph, from)->kind == CLASS_ARRAY)
		return 0;
	arena_push(&f->graph->arena, &f->stand_ins, from);
	return visit_slots(f, from, clear_orphan);
}

static uint64_t count_all_bits(const uint64_t *words, size_t count)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits += count_bits(words[i]);
	return bits;
}

static int find(struct finder *f)
{
	struct graph *graph = f->graph;
	uint64_t least = 0;
	size_t words = 0;

	vec_for_each(block, &graph->blocks) {
		f->first_word[block - graph->blocks.items] = words;
		words += howmany(block->count, 64);
		least += count_all_bits(block->is_reached, howmany(block->count, 64));
	}
	least /= OBJECTS_PER_STAND_IN;
	arena_new(&graph->arena, f->is_orphan, words);
	TRY(visit_objects(f, true, set_orphan));
	if (count_all_bits(f->is_orphan, words) <= least)
		return 0;
	TRY(visit_objects(f, false, clear_orphan));
	vec_for_each(edge, &graph->extras)
		if (!is_uncounted(graph, edge->from) && is_reached(graph, edge->from))
			clear_orphan(f, edge->from, edge->to);
	TRY(visit_objects(f, true, add_if_orphan));
	if (f->stand_ins.len <= least)
		return 0;
	for (size_t depth = 0, at = 0; depth < OWN_DEPTH; depth++)
		for (size_t end = f->stand_ins.len; at < end; at++)
			TRY(visit_slots(f, f->stand_ins.items[at], add_if_own));
	vec_for_each(object, &f->stand_ins)
		block_count(graph_block(graph, *object), object_index(*object));
	return 1;
}

int stand_ins_count(struct graph *graph)
{
	struct finder f = { graph, xcalloc(graph->blocks.len, sizeof(size_t)) };
	bool has_uncounted = false;
	int ret;

	vec_for_each(block, &graph->blocks)
		has_uncounted |= block->has_uncounted;
	ret = has_uncounted ? find(&f) : 0;
	arena_free(&graph->arena, f.is_orphan);
	arena_free(&graph->arena, f.stand_ins.items);
	free(f.first_word);
	return ret;
}
