/* A heap as plain lists of objects and references, and the graph that a source would make of it. */
#pragma once

#include "graph/graph.h"

#define MODEL_THREADS 3
#define MODEL_NULL UINT32_MAX

enum model_kind {
	MODEL_PLAIN,
	MODEL_ARRAY,
	MODEL_THREAD,
	MODEL_STATICS, /* the mirror of a class of the bootstrap loader */
	/* The first field of these is a referent. */
	MODEL_SOFT,
	MODEL_FINAL,
	MODEL_WEAK,
	NR_MODEL_KINDS
};

struct model_class {
	char *name; /* owned, as jcmd prints it */
	enum model_kind kind;
	const char *const *fields;
	uint32_t field_count, link_count; /* the last fields are the links */
};

struct model_object {
	uint32_t class, words;
	uint32_t first_slot, slot_count;
	uint64_t value; /* see graph_value(); or 0 */
};

/* All zeroes is an empty one. */
struct model_heap {
	VEC(struct model_class) classes;
	VEC(struct model_object) objects;
	VEC(uint32_t) slots; /* objects, or MODEL_NULL */
	VEC(struct graph_root) roots; /* each target is an object's index, and no root repeats */
	uint32_t block_objects; /* the most in one block */
	uint32_t newer_objects; /* the last so many fill blocks that are newer than the cut */
	uint32_t objects_at_cut; /* the first so many fill blocks that were read at the cut */
	bool has_later_edges; /* some references are found only when their slots are read again */
};

extern const char *const model_thread_names[MODEL_THREADS];

/* Both return the new index. The slots of an object begin as null. */
uint32_t model_add_class(struct model_heap *heap, struct model_class class);
uint32_t model_add_object(struct model_heap *heap, uint32_t class, uint32_t words, uint32_t slots);

static inline uint32_t *model_slots(const struct model_heap *heap, uint32_t object)
{
	return heap->slots.items + heap->objects.items[object].first_slot;
}

static inline enum model_kind model_kind_of(const struct model_heap *heap, uint32_t object)
{
	return heap->classes.items[heap->objects.items[object].class].kind;
}

enum tier model_slot_tier(enum model_kind kind, uint32_t slot);

/* Fills an empty graph. Objects keep their order, and classes their indexes. May give -ENOSPC. */
int model_fill_graph(const struct model_heap *heap, struct graph *graph) must_check;

void model_free(struct model_heap *heap);
