#include "reference.h"

static uint32_t holder_of(const struct reference *r, const struct graph_root *root)
{
	switch (root->kind) {
	case GRAPH_THREAD:
		return r->root;
	case GRAPH_LOCAL:
		return r->root + FIRST_STACK_VERTEX + root->thread;
	default:
		return r->root + (root->kind == GRAPH_JNI ? JNI_VERTEX : VM_VERTEX);
	}
}

/* Running threads and lasting classes are roots, and no other edge to them counts. */
static void list_edges(struct reference *r, const struct model_heap *heap)
{
	autofree bool *is_root = xcalloc(r->count, sizeof(*is_root));

	for (uint32_t i = 0; i < r->root; i++)
		is_root[i] = model_kind_of(heap, i) == MODEL_STATICS;
	vec_for_each(root, &heap->roots)
		is_root[root->target] |= root->kind == GRAPH_THREAD;
	for (uint32_t from = 0; from < r->root; from++) {
		const struct model_object *object = &heap->objects.items[from];

		for (uint32_t i = 0; i < object->slot_count; i++) {
			uint32_t slot = object->first_slot + i, to = heap->slots.items[slot];

			if (to != MODEL_NULL && !is_root[to])
				vec_push(&r->edges,
					 (struct reference_edge){
						 from, to, slot,
						 model_slot_tier(model_kind_of(heap, from), i) });
		}
		r->first_edge[from + 1] = r->edges.len;
	}
	for (uint32_t to = 0; to < r->count; to++)
		if (is_root[to] || to > r->root)
			vec_push(&r->edges, (struct reference_edge){ r->root, to, NO_INDEX,
								     to > r->root + JNI_VERTEX ?
									     TIER_STACK :
									     TIER_STRONG });
	for (uint32_t from = r->root; from < r->count; from++) {
		vec_for_each(root, &heap->roots)
			if (holder_of(r, root) == from && !is_root[root->target])
				vec_push(&r->edges,
					 (struct reference_edge){ from, root->target, NO_INDEX });
		r->first_edge[from + 1] = r->edges.len;
	}
}

/* Marks breadth first, once for each tier. The tree of the search is the first guess. */
static uint32_t mark(struct reference *r, uint32_t *order)
{
	enum tier weakest = TIER_STRONG;
	uint32_t reached = 1;

	for (uint32_t i = 0; i < r->count; i++)
		r->vertices[i].tier = i == r->root ? TIER_STRONG : TIER_NEVER;
	order[0] = r->root;
	for (enum tier tier = TIER_STRONG; tier < TIER_NEVER && tier <= weakest; tier++) {
		for (uint32_t at = 0; at < reached; at++) {
			uint32_t from = order[at];

			for (uint32_t i = r->first_edge[from]; i < r->first_edge[from + 1]; i++) {
				const struct reference_edge *edge = &r->edges.items[i];

				weakest = MAX(weakest, edge->tier);
				if (edge->tier > tier || r->vertices[edge->to].tier != TIER_NEVER)
					continue;
				r->vertices[edge->to] = (struct reference_vertex){ tier, from };
				order[reached++] = edge->to;
			}
		}
	}
	return reached;
}

/* Iterative data flow: a vertex moves up the tree until its parent is above all of its holders. */
static void find_dominators(struct reference *r, const uint32_t *order, uint32_t reached)
{
	autofree uint32_t *rank = xcalloc(r->count, sizeof(*rank));

	for (uint32_t i = 0; i < reached; i++)
		rank[order[i]] = i;
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		vec_for_each(edge, &r->edges) {
			uint32_t *dominator = &r->vertices[edge->to].dominator;
			uint32_t a = edge->from, b = *dominator;

			if (!reference_counts(r, edge))
				continue;
			while (a != b) {
				uint32_t *lower = rank[a] > rank[b] ? &a : &b;

				*lower = r->vertices[*lower].dominator;
			}
			has_changed |= a != *dominator;
			*dominator = a;
		}
	}
}

/* Each vertex gets a range of numbers that has the ranges of all that it dominates. */
static void count_ways(struct reference *r, const uint32_t *order, uint32_t reached)
{
	autofree struct {
		uint32_t first, below, given;
	} *ranges = xcalloc(r->count, sizeof(*ranges));

	for (uint32_t i = reached - 1; i; i--)
		ranges[r->vertices[order[i]].dominator].below += 1 + ranges[order[i]].below;
	for (uint32_t i = 1; i < reached; i++) {
		__auto_type above = &ranges[r->vertices[order[i]].dominator];

		ranges[order[i]].first = above->first + 1 + above->given;
		above->given += 1 + ranges[order[i]].below;
	}
	vec_for_each(edge, &r->edges) {
		if (reference_counts(r, edge) &&
		    ranges[edge->from].first - ranges[edge->to].first > ranges[edge->to].below) {
			r->vertices[edge->to].ways++;
			r->vertices[edge->to].way = edge - r->edges.items;
		}
	}
}

struct reference reference_of(const struct model_heap *heap, const uint32_t *dominators)
{
	struct reference r = { heap->objects.len,
			       heap->objects.len + FIRST_STACK_VERTEX + MODEL_THREADS };
	autofree uint32_t *order = xcalloc(r.count, sizeof(*order));
	uint32_t reached;

	r.vertices = xcalloc(r.count, sizeof(*r.vertices));
	r.first_edge = xcalloc(r.count + 1, sizeof(*r.first_edge));
	list_edges(&r, heap);
	reached = mark(&r, order);
	for (uint32_t i = 0; dominators && i < r.root; i++)
		r.vertices[i].dominator = dominators[i] == MODEL_NULL ? r.root : dominators[i];
	if (!dominators)
		find_dominators(&r, order, reached);
	count_ways(&r, order, reached);
	for (uint32_t i = reached - 1; i; i--) {
		struct reference_vertex *vertex = &r.vertices[order[i]];

		if (order[i] < r.root)
			vertex->retained_bytes += 8ULL * heap->objects.items[order[i]].words;
		r.vertices[vertex->dominator].retained_bytes += vertex->retained_bytes;
	}
	return r;
}

void reference_free(struct reference *reference)
{
	free(reference->vertices);
	free(reference->first_edge);
	vec_free(&reference->edges);
}
