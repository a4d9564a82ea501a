/*
 * Semi-NCA (Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice"). It works on the
 * numbers that a depth-first search gives the nodes.
 */
#include "graph/dominators.h"

struct out_edge {
	uint32_t to, cost;
};

struct vertex {
	uint32_t parent, semi, dominator;
	union {
		struct {
			uint32_t ancestor, least; /* in the forest that least_semi() compresses */
		};
		struct {
			uint32_t jump, depth; /* in the dominator tree */
		};
		struct {
			uint32_t first, size; /* its subtree there, as a range of numbers */
		};
	};
};

struct queued {
	uint64_t distance;
	uint32_t node;
};

struct work {
	struct arena *arena;
	uint32_t count;
	struct dominators *result;
	uint32_t *first_out; /* by node */
	struct out_edge *out;
	uint32_t *first_in, *in; /* by number, and of numbers */
	uint32_t *numbers; /* by node */
	uint32_t *stack;
	struct vertex *vertices; /* by number */
	uint64_t *distances;
	VEC(struct queued) queue;
};

/* Turns counts into the ends of their ranges. Filling each from its end leaves the starts. */
static void sum_up(uint32_t *counts, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		counts[i + 1] += counts[i];
}

static int list_out_edges(struct work *w, const edge_list *edges)
{
	arena_new(w->arena, w->first_out, w->count + 1);
	arena_new(w->arena, w->out, edges->len);
	vec_for_each(edge, edges)
		w->first_out[edge->from]++;
	sum_up(w->first_out, w->count);
	for (size_t i = edges->len; i--;)
		w->out[--w->first_out[edges->items[i].from]] =
			(struct out_edge){ edges->items[i].to, edges->items[i].cost };
	return 0;
}

/* While a vertex is on the way, the stack has its next edge at the place of its number. */
static void number_nodes(struct work *w)
{
	uint32_t *order = w->result->order, at = 0, numbered = 1;

	for (;;) {
		uint32_t node;

		if (w->stack[at] == w->first_out[order[at] + 1]) {
			if (!at)
				return;
			at = w->vertices[at].parent;
			continue;
		}
		node = w->out[w->stack[at]++].to;
		if (!node || w->numbers[node])
			continue;
		w->vertices[numbered] = (struct vertex){ at, numbered, .ancestor = at, numbered };
		w->stack[numbered] = w->first_out[node];
		order[numbered] = node;
		w->numbers[node] = at = numbered++;
	}
}

static int list_in_edges(struct work *w)
{
	uint32_t edge_count = w->first_out[w->count];

	arena_new(w->arena, w->first_in, w->count + 1);
	arena_new(w->arena, w->in, edge_count);
	for (uint32_t i = 0; i < edge_count; i++)
		w->first_in[w->numbers[w->out[i].to]]++;
	sum_up(w->first_in, w->count);
	for (uint32_t node = 0; node < w->count; node++)
		for (uint32_t i = w->first_out[node]; i < w->first_out[node + 1]; i++)
			w->in[--w->first_in[w->numbers[w->out[i].to]]] = w->numbers[node];
	return 0;
}

/* The least semidominator on the way up from `from`, among the vertices beyond `limit`. */
static uint32_t least_semi(struct work *w, uint32_t from, uint32_t limit)
{
	struct vertex *all = w->vertices;
	uint32_t depth = 0;

	for (uint32_t at = from; all[at].ancestor > limit; at = all[at].ancestor)
		w->stack[depth++] = at;
	while (depth) {
		struct vertex *vertex = &all[w->stack[--depth]], *above = &all[vertex->ancestor];

		vertex->least = MIN(vertex->least, above->least);
		vertex->ancestor = above->ancestor;
	}
	return all[from].least;
}

static void find_semidominators(struct work *w)
{
	for (uint32_t at = w->count - 1; at; at--) {
		uint32_t semi = at;

		for (uint32_t i = w->first_in[at]; i < w->first_in[at + 1]; i++) {
			uint32_t found = w->in[i] <= at ? w->in[i] : least_semi(w, w->in[i], at);

			semi = MIN(semi, found);
		}
		w->vertices[at].semi = w->vertices[at].least = semi;
	}
}

/* Climbing step by step is quadratic for a long list. Skew-binary jumps make it logarithmic. */
static void find_dominators(struct work *w)
{
	struct vertex *all = w->vertices;

	for (uint32_t at = 1; at < w->count; at++) {
		uint32_t above = all[at].parent, jump;

		while (above > all[at].semi)
			above = all[above].jump > all[at].semi ? all[above].jump :
								 all[above].dominator;
		jump = all[above].jump;
		all[at].dominator = above;
		all[at].depth = all[above].depth + 1;
		all[at].jump = all[above].depth - all[jump].depth ==
					       all[jump].depth - all[all[jump].jump].depth ?
				       all[jump].jump :
				       above;
	}
}

/* An edge from something that a node dominates is no way to it. */
static void place_nodes(struct work *w)
{
	struct vertex *all = w->vertices;
	uint32_t *next = w->stack;

	for (uint32_t at = 0; at < w->count; at++)
		all[at].size = 1;
	for (uint32_t at = w->count - 1; at; at--)
		all[all[at].dominator].size += all[at].size;
	next[0] = 1;
	for (uint32_t at = 1; at < w->count; at++) {
		all[at].first = next[all[at].dominator];
		next[all[at].dominator] += all[at].size;
		next[at] = all[at].first + 1;
	}
	for (uint32_t at = 1; at < w->count; at++) {
		uint32_t ways = 0;

		for (uint32_t i = w->first_in[at]; i < w->first_in[at + 1] && ways < 2; i++)
			ways += all[w->in[i]].first - all[at].first >= all[at].size;
		w->result->of[w->result->order[at]] =
			(struct node_place){ w->result->order[all[at].dominator],
					     .has_one_way = ways == 1 };
	}
}

static int enqueue(struct work *w, struct queued added)
{
	size_t at = w->queue.len;

	arena_push(w->arena, &w->queue, added);
	for (; at && w->queue.items[(at - 1) / 2].distance > added.distance; at = (at - 1) / 2)
		w->queue.items[at] = w->queue.items[(at - 1) / 2];
	w->queue.items[at] = added;
	return 0;
}

static struct queued dequeue(struct work *w)
{
	struct queued *items = w->queue.items, first = items[0], last = items[--w->queue.len];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < w->queue.len; at = child) {
		child += child + 1 < w->queue.len &&
			 items[child + 1].distance < items[child].distance;
		if (items[child].distance >= last.distance)
			break;
		items[at] = items[child];
	}
	items[at] = last;
	return first;
}

/* Follows the edges of a node whose distance is final, and of all to which it is the one way. */
static int settle(struct work *w, uint32_t first)
{
	uint32_t depth = 0;

	for (w->stack[depth++] = first; depth;) {
		uint32_t node = w->stack[--depth];

		for (uint32_t i = w->first_out[node]; i < w->first_out[node + 1]; i++) {
			struct out_edge edge = w->out[i];
			struct node_place *place = &w->result->of[edge.to];
			uint64_t distance = w->distances[node] + edge.cost;

			if (w->distances[edge.to] && w->distances[edge.to] <= distance)
				continue;
			w->distances[edge.to] = distance;
			place->previous = node;
			place->cost = edge.cost;
			if (place->has_one_way)
				w->stack[depth++] = edge.to;
			else
				TRY(enqueue(w, (struct queued){ distance, edge.to }));
		}
	}
	return 0;
}

/* Dijkstra's method. Distances begin at 1, so that 0 is none yet. */
static int find_cheapest_paths(struct work *w)
{
	arena_new(w->arena, w->distances, w->count);
	w->distances[0] = 1;
	TRY(settle(w, 0));
	while (w->queue.len) {
		struct queued next = dequeue(w);

		if (next.distance == w->distances[next.node])
			TRY(settle(w, next.node));
	}
	return 0;
}

static int find(struct work *w, edge_list *edges)
{
	TRY(list_out_edges(w, edges));
	arena_free(w->arena, edges->items);
	*edges = (edge_list){ 0 };
	arena_new(w->arena, w->result->of, w->count);
	arena_new(w->arena, w->result->order, w->count);
	arena_new(w->arena, w->numbers, w->count);
	arena_new(w->arena, w->stack, w->count);
	arena_new(w->arena, w->vertices, w->count);
	number_nodes(w);
	TRY(list_in_edges(w));
	find_semidominators(w);
	find_dominators(w);
	place_nodes(w);
	arena_free(w->arena, w->vertices);
	w->vertices = NULL;
	return find_cheapest_paths(w);
}

int dominators_find(struct arena *arena, size_t count, edge_list *edges, struct dominators *result)
{
	struct work w = { arena, count, result };
	int ret = find(&w, edges);
	void *used[] = { w.first_out, w.out,	  w.first_in,  w.in,	     w.numbers,
			 w.stack,     w.vertices, w.distances, w.queue.items };

	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		arena_free(arena, used[i]);
	return ret;
}

void dominators_free(struct arena *arena, struct dominators *dominators)
{
	arena_free(arena, dominators->of);
	arena_free(arena, dominators->order);
	*dominators = (struct dominators){ 0 };
}
