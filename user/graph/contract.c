#include "graph/contract.h"

#include "graph/prefetch.h"

#define STEPS_BETWEEN_CHECKS 1024
#define SLOTS_BETWEEN_CHECKS 1024

/* An object whose edges are being followed. */
struct frame {
	const struct graph_field *field; /* of the next slot */
	uint64_t bytes_before;
	uint32_t block;
	uint16_t object, at, end; /* the last two are slots */
	uint8_t field_step; /* 0 for an array */
	bool needs_keeper : 1;
	bool leads_to_later_tier : 1;
	uint32_t node; /* or NO_NODE */
	uint32_t nodes_before, pending_before;
	uint32_t next_extra; /* or NO_INDEX */
	uint32_t cost; /* summed from the root. It may wrap, since only differences count. */
};

/* An edge whose source is the nearest frame that is a node, which is not known yet. */
struct pending_edge {
	uint32_t to, cost;
};

struct deferred_edge {
	uint32_t node, extra;
};

/* The edges that a node already has to another. Two are enough to tell that there are several. */
struct last_edge {
	uint32_t index; /* + 1, of the first */
	bool has_second;
};

struct search {
	struct nodes *nodes;
	struct graph *graph;
	struct arena *arena;
	VEC(struct frame) stack;
	VEC(struct pending_edge) pending;
	VEC(struct last_edge) last_edges; /* by target */
	VEC(struct deferred_edge) deferred[TIER_NEVER];
	uint64_t bytes; /* that no node has been given yet */
	enum tier tier;
	uint32_t until_check;
};

static int make_node(struct search *s, struct frame *frame)
{
	object_ref object = object_ref_of(frame->block, frame->object);

	if (frame->node != NO_NODE)
		return 0;
	if (s->nodes->all.len == REDIRECTED - 1)
		return -E2BIG;
	frame->node = s->nodes->all.len;
	arena_push(s->arena, &s->nodes->all,
		   (struct node){ object, 0, 0, graph_shape(s->graph, object)->class, NO_INDEX,
				  UNNAMED_FIELD, s->tier });
	arena_push(s->arena, &s->last_edges, (struct last_edge){ 0 });
	return 0;
}

/* Counts an object. Returns false if it has no edges to follow, and else fills a frame for it. */
hot bool enter(struct search *s, struct block *block, uint32_t object, uint32_t cost, bool is_node,
	       struct frame *frame)
{
	const struct shape *shape = block_shape(block, object);
	const struct graph_class *class = &s->graph->classes.items[shape->class];
	uint32_t at = block_first_slot(block, object), end = at + shape->slots;
	uint64_t bytes_before = s->bytes;

	s->bytes += 8ULL * shape->words;
	block->reached_bytes += 8ULL * shape->words;
	block_reach(block, object);
	while (end > at && block->slots[end - 1] == NULL_SLOT)
		end--;
	if (at == end && class->keeper == NO_OBJECT && !is_node)
		return false;
	*frame = (struct frame){ &s->graph->fields.items[class->first_field],
				 bytes_before,
				 block - s->graph->blocks.items,
				 object,
				 at,
				 end,
				 class->kind != CLASS_ARRAY,
				 class->keeper != NO_OBJECT,
				 .node = NO_NODE,
				 .nodes_before = s->nodes->all.len,
				 .pending_before = s->pending.len,
				 .next_extra = NO_INDEX,
				 .cost = cost };
	return true;
}

static int enter_node(struct search *s, object_ref object, uint32_t cost, uint32_t *entry)
{
	struct frame *frame;

	TRY(arena_reserve(s->arena, &s->stack));
	frame = &s->stack.items[s->stack.len++];
	enter(s, graph_block(s->graph, object), object_index(object), cost, true, frame);
	TRY(make_node(s, frame));
	*entry = frame->node + 1;
	frame->next_extra = vec_last(&s->nodes->all)->first_extra =
		graph_first_extra(s->graph, object);
	return 0;
}

/* The deepest frame below which the node was first met: there the two ways to it part. */
static struct frame *where_ways_part(const struct search *s, uint32_t node)
{
	size_t high = s->stack.len, low = high - 1;

	/* Mostly that is near the top, as with a link to a parent. */
	for (size_t step = 1; low && s->stack.items[low].nodes_before > node; step *= 2) {
		high = low;
		low -= MIN(step, low);
	}
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(s->stack.items[middle].nodes_before <= node ? &low : &high) = middle;
	}
	return &s->stack.items[low];
}

/* From the top frame, to an object whose bit is set. */
static int follow(struct search *s, object_ref target, const struct graph_field *field,
		  bool is_direct)
{
	object_ref named = target;
	uint32_t *entry = nodes_entry(s->nodes, &target, is_direct);
	uint32_t cost = vec_last(&s->stack)->cost + field->cost;
	struct node *node;

	if (!entry)
		return 0;
	if (target != named)
		cost += s->graph->fields.items[CLASS_FIELD].cost;
	if (!*entry) {
		TRY(enter_node(s, target, cost, entry));
	} else if (s->nodes->all.items[*entry - 1].tier == s->tier) {
		TRY(make_node(s, where_ways_part(s, *entry - 1)));
		arena_push(s->arena, &s->pending, (struct pending_edge){ *entry - 1, cost });
	}
	node = &s->nodes->all.items[*entry - 1];
	if (field->kind <= FIELD_STATIC &&
	    s->graph->fields.items[node->named_by].kind != FIELD_STATIC)
		node->named_by = field - s->graph->fields.items;
	return 0;
}

static int follow_extra(struct search *s, struct frame *top)
{
	const extra_edges *extras = &s->graph->extras;
	uint32_t index = top->next_extra;
	const struct extra_edge *edge = &extras->items[index];
	const struct graph_field *field = &s->graph->fields.items[edge->field];

	top->next_extra =
		index + 1 < extras->len && edge[1].from == edge->from ? index + 1 : NO_INDEX;
	if (field->tier <= s->tier)
		return follow(s, edge->to, field, edge->is_direct);
	if (field->tier == TIER_NEVER)
		return 0;
	top->leads_to_later_tier = true;
	arena_push(s->arena, &s->deferred[field->tier], (struct deferred_edge){ top->node, index });
	return 0;
}

static int add_edge(struct search *s, struct edge edge, size_t first_of_node)
{
	edge_list *edges = &s->nodes->edges;
	struct last_edge *last = &s->last_edges.items[edge.to];

	if (edge.to == edge.from)
		return 0;
	if (last->index <= first_of_node) {
		*last = (struct last_edge){ edges->len + 1 };
	} else {
		edges->items[last->index - 1].cost =
			MIN(edges->items[last->index - 1].cost, edge.cost);
		if (last->has_second)
			return 0;
		last->has_second = true;
	}
	if (edges->len == UINT32_MAX - 1)
		return -E2BIG;
	arena_push(s->arena, edges, edge);
	return 0;
}

/*
 * What the later tiers reach is shared at some frame that two of their edges lie below. Those
 * frames become nodes now, since they are gone by then.
 */
static int leave_node(struct search *s, const struct frame *frame)
{
	size_t first_of_node = s->nodes->edges.len;
	struct frame *above = s->stack.len ? vec_last(&s->stack) : NULL;

	if (above && frame->leads_to_later_tier) {
		TRY(above->leads_to_later_tier ? make_node(s, above) : 0);
		above->leads_to_later_tier = true;
	}
	if (frame->node == NO_NODE)
		return 0;
	s->nodes->all.items[frame->node].bytes += s->bytes - frame->bytes_before;
	s->bytes = frame->bytes_before;
	for (size_t i = frame->pending_before; i < s->pending.len; i++)
		TRY(add_edge(s,
			     (struct edge){ frame->node, s->pending.items[i].to,
					    s->pending.items[i].cost - frame->cost },
			     first_of_node));
	s->pending.len = frame->pending_before;
	if (above)
		arena_push(s->arena, &s->pending,
			   (struct pending_edge){ frame->node, frame->cost });
	return 0;
}

/*
 * Follows the top frame's slots, down to the next object that needs more than that. A frame with
 * nothing left to do gives its place to its last child, so a list takes no depth.
 */
static int follow_slots(struct search *s)
{
	const struct graph *graph = s->graph;
	const uint32_t node_count = s->nodes->all.len;
	struct frame *top = vec_last(&s->stack), *last = s->stack.items + s->stack.cap - 1;
	struct block *home = &graph->blocks.items[top->block];

	for (unsigned left = SLOTS_BETWEEN_CHECKS; left && top < last && !top->needs_keeper;
	     left--) {
		const struct graph_field *field = top->field;
		struct block *block = home;
		uint32_t object;
		bool replaces;

		if (top->at == top->end) {
			if (top->node != NO_NODE || top->leads_to_later_tier)
				break;
			home = &graph->blocks.items[(--top)->block];
			continue;
		}
		prefetch_if_due(graph, home, top->at, top->end);
		object = home->slots[top->at++];
		top->field += top->field_step;
		if (object >= home->count) {
			object_ref far =
				object == NULL_SLOT ? NO_OBJECT : home->far[object - home->count];

			if (far == NO_OBJECT)
				continue;
			block = graph_block(graph, far);
			object = object_index(far);
		}
		if (block_has_node(block, object)) {
			s->stack.len = top - s->stack.items + 1;
			return follow(s, object_ref_of(block - graph->blocks.items, object), field,
				      false);
		}
		replaces = top->at == top->end && top->nodes_before == node_count;
		if (enter(s, block, object, top->cost + field->cost, false, top + !replaces)) {
			top += !replaces;
			home = block;
		}
	}
	s->stack.len = top - s->stack.items + 1;
	return 0;
}

static int search(struct search *s)
{
	while (s->stack.len) {
		struct frame *top;

		TRY(arena_reserve(s->arena, &s->stack));
		if (unlikely(!s->until_check--)) {
			s->until_check = STEPS_BETWEEN_CHECKS;
			TRY(graph_should_stop(s->graph));
		}
		top = vec_last(&s->stack);
		/* The class comes first, so that the last slot can take the frame's place. */
		if (top->needs_keeper) {
			top->needs_keeper = false;
			TRY(follow(s,
				   graph_class_of(s->graph, object_ref_of(top->block, top->object))
					   ->keeper,
				   &s->graph->fields.items[CLASS_FIELD], true));
		} else if (top->at < top->end) {
			TRY(follow_slots(s));
		} else if (top->next_extra != NO_INDEX) {
			TRY(follow_extra(s, top));
		} else {
			s->stack.len--;
			if (top->node != NO_NODE || top->leads_to_later_tier)
				TRY(leave_node(s, top));
		}
	}
	return 0;
}

static int search_tiers(struct search *s)
{
	object_ref root = s->graph->root;

	/* Room for most nodes at once. What is never touched costs nothing. */
	s->nodes->all.cap = s->last_edges.cap = s->nodes->ranks + s->nodes->ranks / 4;
	s->nodes->edges.cap = 2 * s->nodes->all.cap;
	arena_new(s->arena, s->nodes->all.items, s->nodes->all.cap);
	arena_new(s->arena, s->last_edges.items, s->last_edges.cap);
	arena_new(s->arena, s->nodes->edges.items, s->nodes->edges.cap);
	TRY(enter_node(s, root, 0, nodes_entry(s->nodes, &root, true)));
	TRY(search(s));
	for (s->tier = TIER_STRONG + 1; s->tier < TIER_NEVER; s->tier++) {
		vec_for_each(deferred, &s->deferred[s->tier]) {
			const struct extra_edge *edge = &s->graph->extras.items[deferred->extra];

			arena_push(
				s->arena, &s->stack,
				(struct frame){ .node = deferred->node, .next_extra = NO_INDEX });
			TRY(follow(s, edge->to, &s->graph->fields.items[edge->field], false));
			TRY(search(s));
		}
	}
	return 0;
}

int contract(struct nodes *nodes)
{
	struct search s = { nodes, nodes->graph, &nodes->graph->arena };
	int ret = search_tiers(&s);

	arena_free(s.arena, s.stack.items);
	arena_free(s.arena, s.pending.items);
	arena_free(s.arena, s.last_edges.items);
	for (enum tier tier = 0; tier < TIER_NEVER; tier++)
		arena_free(s.arena, s.deferred[tier].items);
	return ret;
}
