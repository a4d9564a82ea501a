/* Dominators and retained sizes the plain way, with a vertex for every object of a model heap. */
#pragma once

#include "model_heap.h"

/* These vertices follow those of the objects, in the order in which a linked graph has them. */
enum { ROOT_VERTEX, JNI_VERTEX, VM_VERTEX, FIRST_STACK_VERTEX };

struct reference_edge {
	uint32_t from, to;
	uint32_t slot; /* index into the heap's slots, or NO_INDEX */
	enum tier tier;
};

struct reference_vertex {
	enum tier tier; /* TIER_NEVER for garbage, of which the rest says nothing */
	uint32_t dominator;
	uint32_t ways; /* edges to it that count, from what it does not dominate */
	uint32_t way; /* one of those */
	uint64_t retained_bytes;
};

struct reference {
	uint32_t root, count;
	struct reference_vertex *vertices;
	VEC(struct reference_edge) edges; /* by source */
	uint32_t *first_edge; /* of each vertex, and one past the last */
};

/* `dominators` may be NULL. Else they are taken as given: see model_shapes.h. */
struct reference reference_of(const struct model_heap *heap, const uint32_t *dominators);
void reference_free(struct reference *reference);

/* An edge counts if its source is reached, and nothing stronger holds its target. */
static inline bool reference_counts(const struct reference *reference,
				    const struct reference_edge *edge)
{
	enum tier tier = MAX(edge->tier, reference->vertices[edge->from].tier);

	return tier != TIER_NEVER && tier == reference->vertices[edge->to].tier;
}
