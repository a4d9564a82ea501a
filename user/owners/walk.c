/*
 * A node is walked with the objects below it that are no nodes. It gets its place from the last
 * edge of its cheapest path. Its dominator lies on that path, and so has a place by then.
 */
#include "owners/walk.h"

#include "base/threads.h"
#include "graph/native.h"
#include "graph/prefetch.h"
#include "owners/queue.h"

#define SAMPLES 20000
/*
 * Nodes with so much below them go first, so that they have their frames if the trees get crowded.
 */
#define URGENT_SHARE 10000
#define URGENT_BYTES (256 * KIB)
#define OBJECTS_BETWEEN_CHECKS (1 << 16)

enum { NODE_IS_URGENT = 1, NODE_IS_PLACED = 2 };

struct frame {
	const struct block *block;
	struct tally *tally;
	const struct graph_field *field; /* of the next slot */
	struct tally_edge *edge; /* likewise */
	struct element_count *elements; /* that the object is one of, or NULL */
	uint64_t bytes_before;
	uint32_t cost; /* from the node */
	uint16_t at, end, object;
	uint8_t step; /* 0 for an array */
	bool opens_site;
	object_ref holder;
};

struct walker {
	struct walk *walk;
	const struct nodes *nodes;
	struct graph *graph;
	struct node_queue *queue;
	uint8_t *flags; /* by node; written by the thread that walks the one before it */
	struct node_queue_end end;
	struct tallies *tallies;
	VEC(struct frame) stack;
	struct map shared_sites;
	uint32_t node;
	uint64_t bytes; /* retained by the objects met so far, with direct buffers */
	uint32_t until_check;
};

/* An edge from an object of a tally. */
struct way {
	struct tally *from;
	struct tally_edge *edge;
	uint32_t field;
	object_ref holder; /* NO_OBJECT if that is not known */
};

/* Whether the edge leads out of the parts of a collection. */
static bool leads_to_element(const struct walker *w, const struct way *way, uint32_t class)
{
	const struct steps *steps = w->walk->places->steps;
	enum class_role role = steps->classes[class].role;

	return !way->from->place.in_element && steps->fields[way->field].kind == STEP_INTERNAL &&
	       (steps->fields[way->field].element_kind == ELEMENT_OF_ARRAY ||
		steps->classes[way->from->class].role == ROLE_PART) &&
	       role != ROLE_PART && role != ROLE_WRAPPER;
}

/* Makes the edge ready for an object of that class, but for its place. */
static int meet_class(struct walker *w, const struct way *way, uint32_t class)
{
	enum element_kind kind = w->walk->places->steps->fields[way->field].element_kind;
	struct tally_edge *edge = way->edge;

	if (edge->last_class == class + 1)
		return 0;
	edge->last_class = class + 1;
	edge->last = NULL;
	edge->elements = NULL;
	if (!kind || !leads_to_element(w, way, class))
		return 0;
	edge->elements = tallies_elements(w->tallies, way->from->place.site,
					  w->graph->classes.items[class].counted_as, kind);
	return edge->elements ? 0 : -ENOSPC;
}

static struct place place_beyond(struct walker *w, const struct way *way, uint32_t class)
{
	struct tally_edge *edge = way->edge;
	enum site_change change;
	struct place place;

	if (!edge->has_place) {
		edge->place = places_beyond(w->walk->places, way->from->place, way->from->class,
					    way->field, &change);
		edge->change = change;
		edge->has_place = true;
	}
	place = edge->place;
	place.in_element |= edge->change == SITE_SAME && leads_to_element(w, way, class);
	return place;
}

/* The site comes from its dominator, and not from the edge. */
static enum site_change place_shared(struct walker *w, uint32_t node, struct place *place)
{
	const struct node *shared = &w->nodes->all.items[node];
	uint32_t dominator = w->nodes->dominators.of[node].dominator;
	struct place above = w->walk->node_places[dominator];
	enum site_change change;
	uint64_t *known, key, once = 0;

	if (!places_is_shared(w->walk->places, node)) {
		place->site = above.site;
		place->in_element =
			above.in_element ||
			(w->walk->places->steps->classes[shared->class].role <= ROLE_VALUE &&
			 w->graph->classes.items[shared->class].kind != CLASS_ARRAY);
		return SITE_SAME;
	}
	key = ((uint64_t)(shared->class + 1) << BRANCH_BITS | above.site) * TIER_NEVER +
	      shared->tier;
	known = places_is_alone(w->walk->places, node) ?
			&once :
			map_at(&w->shared_sites,
			       key * TIER_NEVER + w->nodes->all.items[dominator].tier);
	if (!*known) {
		*known = places_shared_site(w->walk->places, above.site, node, &change);
		*known = *known << 8 | change;
	}
	place->site = *known >> 8;
	place->in_element = false;
	return (uint8_t)*known;
}

static int note_opening(struct walker *w, struct place place, uint32_t node,
			enum site_change change)
{
	const struct node *opened = &w->nodes->all.items[node];
	struct tally *tally =
		change == SITE_SAME ? NULL : tallies_find(w->tallies, place, opened->class);

	if (!tally)
		return change == SITE_SAME ? 0 : -ENOSPC;
	if (change == SITE_OPENS)
		openings_add(&tally->openings, node_weight(opened), node);
	else
		tally->openings.repeats++;
	return 0;
}

/* `elements` is NULL for an instance. */
cold void add_example(struct walker *w, uint32_t site, const struct element_count *elements,
		      struct example example)
{
	example.node = w->node;
	examples_add(&w->tallies->examples, elements ? elements->site : site,
		     elements ? elements->class : NO_INDEX, example);
}

/* A shared object is an entry of its site. */
cold void add_node_examples(struct walker *w, const struct way *way, uint32_t node,
			    struct place place, enum site_change change)
{
	const struct node *found = &w->nodes->all.items[node];
	struct example example = { node_weight(found), found->object, way->holder };
	struct element_count shared = { .site = place.site,
					w->graph->classes.items[found->class].counted_as };

	if (way->edge->elements)
		add_example(w, 0, way->edge->elements, example);
	if (change == SITE_OPENS)
		add_example(w, place.site,
			    w->nodes->dominators.of[node].has_one_way ? NULL : &shared, example);
}

static int place_node(struct walker *w, const struct way *way, uint32_t node, bool is_redirected)
{
	const struct node *found = &w->nodes->all.items[node];
	struct place place = place_beyond(w, way, found->class), before;
	bool has_one_way = w->nodes->dominators.of[node].has_one_way;
	enum site_change change = has_one_way ? way->edge->change : place_shared(w, node, &place);

	w->bytes += has_one_way ? node_weight(found) : 0;
	if (has_one_way && way->edge->elements)
		way->edge->elements->largest_bytes =
			MAX(way->edge->elements->largest_bytes, node_weight(found));
	before = place;
	if (places_set_apart(w->walk->places, node, way->field, is_redirected, &place)) {
		TRY(has_one_way ? note_opening(w, before, node, change) : 0);
		change = SITE_OPENS;
	}
	TRY(note_opening(w, place, node, change));
	if (w->graph->keeps_addresses)
		add_node_examples(w, way, node, place, change);
	w->walk->node_places[node] = place;
	w->walk->node_holders[node] = way->edge->place.site;
	w->flags[node] |= NODE_IS_PLACED;
	return node_queue_add(w->queue, &w->end, node, w->flags[node] & NODE_IS_URGENT);
}

/* `cost` is that of the path from the node in hand, up to the edge. */
static int meet_node(struct walker *w, const struct way *way, object_ref target, uint32_t cost,
		     bool is_direct)
{
	const struct graph_field *field = &w->graph->fields.items[way->field];
	const object_ref named = target;
	const uint32_t *entry = nodes_entry(w->nodes, &target, is_direct);
	const struct node_place *last;
	uint32_t node;

	if (field->tier == TIER_NEVER)
		return 0;
	if (w->walk->places->steps->fields[way->field].element_kind) {
		TRY(meet_class(w, way, graph_shape(w->graph, named)->class));
		if (way->edge->elements && graph_shape(w->graph, named)->words)
			way->edge->elements->count++;
	}
	if (!entry)
		return 0;
	node = *entry - 1;
	if (w->nodes->all.items[node].tier < MAX(field->tier, w->nodes->all.items[w->node].tier))
		return 0;
	if (w->walk->samples[node])
		map_at(&w->tallies->holdings,
		       (uint64_t)node << 32 |
			       (way->edge->has_place ?
					way->edge->place.site :
					places_site_beyond(w->walk->places, way->from->place.site,
							   way->field)));
	cost += field->cost + (target == named ? 0 : w->graph->fields.items[CLASS_FIELD].cost);
	last = &w->nodes->dominators.of[node];
	if (last->previous != w->node || last->cost != cost || w->flags[node] & NODE_IS_PLACED)
		return 0;
	return place_node(w, way, node, target != named);
}

/* For an edge that has no slot, and so no entry in its tally. */
static int meet_node_by(struct walker *w, struct tally *from, uint32_t field, object_ref target,
			uint32_t cost, bool is_direct)
{
	return meet_node(w, &(struct way){ from, &(struct tally_edge){ 0 }, field, NO_OBJECT },
			 target, cost, is_direct);
}

hot object_ref object_of(const struct walker *w, const struct frame *frame)
{
	return object_ref_of(frame->block - w->graph->blocks.items, frame->object);
}

/* All below the frame's object has been met. */
hot void leave(struct walker *w, const struct frame *frame)
{
	uint64_t bytes = w->bytes - frame->bytes_before;

	if (frame->opens_site)
		openings_add(&frame->tally->openings, bytes, w->node);
	if (frame->elements && bytes > frame->elements->largest_bytes)
		frame->elements->largest_bytes = bytes;
	if (unlikely(w->graph->keeps_addresses) && (frame->opens_site || frame->elements))
		add_example(w, frame->tally->place.site, frame->elements,
			    (struct example){ bytes, object_of(w, frame), frame->holder });
}

/*
 * Counts the object that `edge` last led to. Returns 1 if it has slots to follow, and then has
 * filled a frame for it.
 */
hot int enter(struct walker *w, const struct block *block, uint32_t object,
	      const struct tally_edge *edge, uint32_t cost, object_ref holder, struct frame *frame)
{
	struct tally *tally = edge->last;
	const struct graph_class *class = &w->graph->classes.items[tally->class];
	const struct shape *shape = block_shape(block, object);
	uint64_t bytes = 8ULL * shape->words;
	uint32_t at = block_first_slot(block, object), end = at + shape->slots;
	struct frame entered = { block,
				 tally,
				 &w->graph->fields.items[class->first_field],
				 tally->edges,
				 edge->elements,
				 w->bytes,
				 cost,
				 .object = object,
				 .step = class->kind != CLASS_ARRAY,
				 .opens_site = edge->change == SITE_OPENS,
				 holder };

	tally->amounts[block->generation].instances += bytes != 0;
	tally->amounts[block->generation].bytes += bytes;
	w->bytes += bytes;
	if (unlikely(class->keeper != NO_OBJECT))
		TRY(meet_node_by(w, tally, CLASS_FIELD, class->keeper, cost, true));
	while (end > at && block->slots[end - 1] == NULL_SLOT)
		end--;
	if (at == end) {
		leave(w, &entered);
		return 0;
	}
	entered.at = at;
	entered.end = end;
	*frame = entered;
	return 1;
}

cold int find_tally(struct walker *w, const struct way *way, uint32_t class)
{
	TRY(meet_class(w, way, class));
	way->edge->last = tallies_find(w->tallies, place_beyond(w, way, class), class);
	return way->edge->last ? 0 : -ENOSPC;
}

hot int follow_slot(struct walker *w, struct frame *top)
{
	const struct graph_field *field = top->field;
	const struct block *block = top->block;
	struct tally_edge *edge = top->edge;
	uint32_t object = block->slots[top->at++];
	const struct shape *shape;
	bool replaces;
	int ret;

	top->field += top->step;
	top->edge += top->step;
	if (object >= block->count) {
		object_ref far =
			object == NULL_SLOT ? NO_OBJECT : block->far[object - block->count];

		if (far == NO_OBJECT)
			return 0;
		block = graph_block(w->graph, far);
		object = object_index(far);
	}
	if (block_has_node(block, object))
		return meet_node(w,
				 &(struct way){ top->tally, edge, field - w->graph->fields.items,
						object_of(w, top) },
				 object_ref_of(block - w->graph->blocks.items, object), top->cost,
				 false);
	shape = block_shape(block, object);
	if (unlikely(edge->last_class != shape->class + 1 || !edge->last))
		TRY(find_tally(w, &(struct way){ top->tally, edge, field - w->graph->fields.items },
			       shape->class));
	if (edge->elements)
		edge->elements->count += shape->words != 0;
	edge->last->openings.repeats += edge->change == SITE_REPEATS;
	/* A frame with nothing left to do gives its place to its last child. */
	replaces = top->at == top->end && !top->opens_site && !top->elements;
	ret = enter(w, block, object, edge, top->cost + field->cost, object_of(w, top),
		    top + !replaces);
	w->stack.len += ret > 0 && !replaces;
	return ret;
}

static int walk_slots(struct walker *w)
{
	while (w->stack.len) {
		struct frame *top;

		TRY(arena_reserve(&w->graph->arena, &w->stack));
		if (unlikely(!w->until_check--)) {
			w->until_check = OBJECTS_BETWEEN_CHECKS;
			TRY(graph_should_stop(w->graph));
		}
		top = vec_last(&w->stack);
		if (top->at < top->end) {
			prefetch_if_due(w->graph, top->block, top->at, top->end);
			TRY(follow_slot(w, top));
			continue;
		}
		leave(w, top);
		w->stack.len--;
	}
	return 0;
}

static int walk_node(struct walker *w)
{
	const struct node *node = &w->nodes->all.items[w->node];
	struct tally *tally = tallies_find(w->tallies, w->walk->node_places[w->node], node->class);
	const struct buffer *buffer = native_find(w->graph, node->object);
	const extra_edges *extras = &w->graph->extras;
	int ret;

	if (!tally)
		return -ENOSPC;
	if (buffer)
		tally->buffer_bytes[buffer->kind] += buffer->bytes;
	TRY(arena_reserve(&w->graph->arena, &w->stack));
	ret = enter(w, graph_block(w->graph, node->object), object_index(node->object),
		    &(struct tally_edge){ tally }, 0, NO_OBJECT, w->stack.items);
	TRY(ret);
	w->stack.len = ret;
	TRY(walk_slots(w));
	for (size_t i = node->first_extra; i < extras->len && extras->items[i].from == node->object;
	     i++)
		TRY(meet_node_by(w, tally, extras->items[i].field, extras->items[i].to, 0,
				 extras->items[i].is_direct));
	return 0;
}

static int work(void *context, unsigned thread)
{
	struct walker w = *(struct walker *)context;
	int ret;

	w.tallies = &w.walk->tallies[thread];
	while ((ret = node_queue_take(w.queue, &w.end, &w.node)) > 0 && (ret = walk_node(&w)) == 0)
		continue;
	if (ret < 0)
		node_queue_fail(w.queue, ret);
	arena_free(&w.graph->arena, w.stack.items);
	arena_free(&w.graph->arena, w.end.own.items);
	map_free(&w.shared_sites);
	return ret;
}

static uint64_t sample_share(const struct nodes *nodes)
{
	return nodes_total_weight(nodes) / SAMPLES + 1;
}

uint64_t walk_sampled_bytes(const struct walk *walk, uint32_t node)
{
	return MAX(walk->places->nodes->all.items[node].bytes, sample_share(walk->places->nodes));
}

/*
 * By their bytes, and by their place in the heap, so that an idle JVM gives the same sample again.
 */
static void draw_sample(const struct places *places, uint16_t *samples)
{
	const struct nodes *nodes = places->nodes;
	uint64_t share = sample_share(nodes);

	for (uint32_t i = 1; i < nodes->all.len; i++) {
		const struct node *node = &nodes->all.items[i];
		uint64_t dice;

		if (!places_is_shared(places, i))
			continue;
		dice = hash_mix(hash_word(graph_block(nodes->graph, node->object)->start),
				object_index(node->object));
		samples[i] = (node_weight(node) + dice % share) / share;
	}
}

static void mark_urgent(const struct nodes *nodes, uint8_t *flags)
{
	uint64_t least = MIN(nodes_total_weight(nodes) / URGENT_SHARE, URGENT_BYTES);

	for (uint32_t node = 1; node < nodes->all.len; node++)
		for (uint32_t at = node;
		     at && !flags[at] && node_weight(&nodes->all.items[node]) > least;
		     at = nodes->dominators.of[at].previous)
			flags[at] = NODE_IS_URGENT;
}

int walk_run(struct places *places, struct walk *walk)
{
	struct graph *graph = places->nodes->graph;
	size_t count = places->nodes->all.len;
	struct node_queue queue = { &graph->arena, PTHREAD_MUTEX_INITIALIZER,
				    PTHREAD_COND_INITIALIZER };
	struct walker first = { walk, places->nodes, graph, &queue };
	int ret;

	*walk = (struct walk){ places, xcalloc(graph->threads, sizeof(*walk->tallies)) };
	for (unsigned i = 0; i < graph->threads; i++)
		walk->tallies[i].graph = graph;
	arena_new(&graph->arena, walk->node_places, count);
	arena_new(&graph->arena, walk->node_holders, count);
	arena_new(&graph->arena, walk->samples, count);
	arena_new(&graph->arena, first.flags, count);
	draw_sample(places, walk->samples);
	mark_urgent(places->nodes, first.flags);
	first.flags[ROOT_NODE] = NODE_IS_PLACED;
	ret = node_queue_add(&queue, NULL, ROOT_NODE, true) ?:
		      threads_run(graph->threads, work, &first);
	arena_free(&graph->arena, first.flags);
	arena_free(&graph->arena, queue.shared.items);
	return ret;
}

void walk_free(struct walk *walk)
{
	struct graph *graph = walk->places ? walk->places->nodes->graph : NULL;

	if (!graph)
		return;
	for (unsigned i = 0; i < graph->threads; i++)
		tallies_free(&walk->tallies[i]);
	free(walk->tallies);
	arena_free(&graph->arena, walk->node_places);
	arena_free(&graph->arena, walk->node_holders);
	arena_free(&graph->arena, walk->samples);
}
