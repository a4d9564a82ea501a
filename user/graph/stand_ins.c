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
	uint64_t max_own_bytes;
	size_t *first_word; /* by block */
	size_t words;
	uint64_t bytes; /* of the stand-ins, once their own objects are added */
	/* These two are in the arena. */
	uint64_t *is_orphan; /* a bit for each object that may lack a holder of the kind sought */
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
	    block_true_bytes(graph_block(f->graph, to), object_index(to)) <= f->max_own_bytes &&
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

static int add_own_objects(struct finder *f)
{
	for (size_t depth = 0, at = 0; depth < OWN_DEPTH; depth++)
		for (size_t end = f->stand_ins.len; at < end; at++)
			TRY(visit_slots(f, f->stand_ins.items[at], add_if_own));
	vec_for_each(object, &f->stand_ins)
		f->bytes += block_true_bytes(graph_block(f->graph, *object), object_index(*object));
	return 0;
}

static int count_stand_ins(struct finder *f)
{
	struct graph *graph = f->graph;
	uint64_t least = 0;

	vec_for_each(block, &graph->blocks)
		least += count_all_bits(block->is_reached, howmany(block->count, 64));
	least /= OBJECTS_PER_STAND_IN;
	TRY(visit_objects(f, true, set_orphan));
	if (count_all_bits(f->is_orphan, f->words) <= least)
		return 0;
	TRY(visit_objects(f, false, clear_orphan));
	vec_for_each(edge, &graph->extras)
		if (!is_uncounted(graph, edge->from) && is_reached(graph, edge->from))
			clear_orphan(f, edge->from, edge->to);
	TRY(visit_objects(f, true, add_if_orphan));
	if (f->stand_ins.len <= least)
		return 0;
	TRY(add_own_objects(f));
	vec_for_each(object, &f->stand_ins) {
		const struct shape *shape;

		block_count(graph_block(graph, *object), object_index(*object));
		shape = graph_shape(graph, *object);
		graph->classes.items[shape->class].stand_in_bytes += 8ULL * shape->words;
	}
	return 0;
}

/* A newer object lies in another block than an older one. */
static int visit_late_targets(struct finder *f, edge_visitor *visit)
{
	vec_for_each(block, &f->graph->blocks) {
		if (block->is_read_at_cut || block->has_uncounted)
			continue;
		TRY(graph_should_stop(f->graph));
		for (uint32_t i = 0; i < block->far_count; i++)
			if (block->far[i] != NO_OBJECT && is_uncounted(f->graph, block->far[i]) &&
			    is_reached(f->graph, block->far[i]))
				TRY(visit(f, NO_OBJECT, block->far[i]));
	}
	return 0;
}

static int set_late(struct finder *f, object_ref from, object_ref to)
{
	(void)from;
	*orphan_word(f, to) |= 1ULL << to % 64;
	return 0;
}

static int add_if_late(struct finder *f, object_ref from, object_ref to)
{
	if (*orphan_word(f, to) >> to % 64 & 1)
		arena_push(&f->graph->arena, &f->stand_ins, to);
	return clear_orphan(f, from, to);
}

static int measure(struct finder *f)
{
	TRY(visit_late_targets(f, set_late));
	vec_for_each(edge, &f->graph->extras)
		if (graph_block(f->graph, edge->from)->is_read_at_cut)
			clear_orphan(f, edge->from, edge->to);
	TRY(visit_late_targets(f, add_if_late));
	return add_own_objects(f);
}

static int set_up_and_run(struct finder *f, int (*job)(struct finder *f))
{
	arena_new(&f->graph->arena, f->is_orphan, f->words);
	return job(f);
}

static int run(struct finder f, int (*job)(struct finder *f), uint64_t *bytes)
{
	autofree size_t *first_word = xcalloc(f.graph->blocks.len, sizeof(*first_word));
	bool has_uncounted = false;
	int ret;

	vec_for_each(block, &f.graph->blocks) {
		first_word[block - f.graph->blocks.items] = f.words;
		f.words += howmany(block->count, 64);
		has_uncounted |= block->has_uncounted;
	}
	f.first_word = first_word;
	ret = has_uncounted ? set_up_and_run(&f, job) : 0;
	arena_free(&f.graph->arena, f.is_orphan);
	arena_free(&f.graph->arena, f.stand_ins.items);
	*bytes = f.bytes;
	return ret;
}

int stand_ins_count(struct graph *graph, uint64_t *bytes)
{
	return run((struct finder){ graph, MAX_OWN_BYTES }, count_stand_ins, bytes);
}

int stand_ins_measure_lacking(struct graph *graph, uint64_t *bytes)
{
	return run((struct finder){ graph, UINT64_MAX }, measure, bytes);
}
