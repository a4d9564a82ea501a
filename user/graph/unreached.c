/*
 * A structure begins at an object that nothing points to, and has what is first met from there.
 * What is left then hangs on cycles, and begins at a collection, or else at any of its objects.
 */
#include "graph/unreached.h"

#include "graph/nodes.h"
#include "model/library.h"
#include "model/names.h"

#define MAX_LISTED 5
#define LEAST_BYTES (256 * KIB)
/* On the stack: it hangs on an object that is no node of a collection. */
#define MOVABLE (1ULL << 63)

struct class_amount {
	uint64_t instances, bytes;
};

struct finder {
	struct graph *graph;
	unreached_list *largest;
	struct unreached_doubts *doubts;
	uint64_t *found_bytes; /* by class */
	uint8_t *roles; /* by class: its enum class_role + 1, once that is known */
	object_list stack; /* its items are in the arena */
	/* Of the structure in hand. */
	uint64_t movable_bytes;
	struct class_amount *amounts;
	VEC(uint32_t) classes; /* those with an amount */
};

static enum class_role role_of(const struct finder *f, uint32_t class)
{
	if (!f->roles[class]) {
		autofree char *name = class_display_name(f->graph->classes.items[class].name);

		f->roles[class] = library_class_role(name) + 1;
	}
	return f->roles[class] - 1;
}

static int meet(struct finder *f, object_ref object, uint64_t movable)
{
	if (object == NO_OBJECT ||
	    !block_reach(graph_block(f->graph, object), object_index(object)))
		return 0;
	arena_push(&f->graph->arena, &f->stack, object | movable);
	return 0;
}

static int follow(struct finder *f, object_ref object, uint64_t movable)
{
	const struct graph *graph = f->graph;
	const struct block *block = graph_block(graph, object);
	const struct shape *shape = graph_shape(graph, object);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(object))];
	uint32_t class = graph->classes.items[shape->class].counted_as;

	if (shape->words && !f->amounts[class].instances++)
		vec_push(&f->classes, class);
	f->amounts[class].bytes += 8ULL * shape->words;
	f->movable_bytes += movable ? 8ULL * shape->words : 0;
	if (graph->classes.items[class].kind == CLASS_ARRAY || role_of(f, class) != ROLE_PART)
		movable = MOVABLE;
	for (uint32_t i = 0; i < shape->slots; i++)
		TRY(meet(f, graph_slot_target(graph, block, slots[i]), movable));
	for (size_t i = block_has_node(block, object_index(object)) ?
				graph_first_extra(graph, object) :
				NO_INDEX;
	     i < graph->extras.len && graph->extras.items[i].from == object; i++)
		TRY(meet(f, graph->extras.items[i].to, movable));
	return 0;
}

/* The application's own class says more than a larger one of the JDK. */
static uint32_t telling_class(const struct finder *f, uint64_t bytes)
{
	uint32_t best = f->classes.items[0];
	uint64_t best_weight = 0;

	vec_for_each(class, &f->classes) {
		uint64_t weight = f->amounts[*class].bytes;

		if (role_of(f, *class) == ROLE_APPLICATION && weight > bytes / 20)
			weight += bytes;
		if (weight > best_weight) {
			best = *class;
			best_weight = weight;
		}
	}
	return best;
}

static int by_bytes(const void *left, const void *right)
{
	const struct unreached *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

static void list(struct finder *f, const struct graph_class *head, struct class_amount all)
{
	unreached_list *largest = f->largest;
	uint32_t class;

	/* Before JDK 21, that is what a filler looks like. */
	if (all.bytes < LEAST_BYTES || (all.instances == 1 && !strcmp(head->name, "[I")) ||
	    (largest->len == MAX_LISTED && all.bytes <= vec_last(largest)->bytes))
		return;
	class = telling_class(f, all.bytes);
	vec_push(largest,
		 (struct unreached){ class_display_name(head->name), all.instances, all.bytes,
				     class_display_name(f->graph->classes.items[class].name),
				     f->amounts[class].instances });
	vec_sort(largest, by_bytes);
	if (largest->len > MAX_LISTED)
		unreached_free(&largest->items[--largest->len]);
}

static void add_doubt(struct finder *f, object_ref head, uint64_t bytes)
{
	struct unreached_doubts *doubts = f->doubts;

	if (graph_class_of(f->graph, head)->kind == CLASS_ARRAY)
		bytes -= 8ULL * graph_shape(f->graph, head)->words;
	doubts->largest_bytes = MAX(doubts->largest_bytes, bytes);
	doubts->largest_movable_bytes = MAX(doubts->largest_movable_bytes, f->movable_bytes);
}

static int take_structure(struct finder *f, object_ref head)
{
	struct class_amount all = { 0 };

	f->movable_bytes = 0;
	TRY(meet(f, head, 0));
	while (f->stack.len) {
		uint64_t top = f->stack.items[--f->stack.len];

		TRY(follow(f, top & ~MOVABLE, top & MOVABLE));
	}
	vec_for_each(class, &f->classes) {
		all.instances += f->amounts[*class].instances;
		all.bytes += f->amounts[*class].bytes;
		f->found_bytes[*class] += f->amounts[*class].bytes;
	}
	add_doubt(f, head, all.bytes);
	list(f, graph_class_of(f->graph, head), all);
	vec_for_each(class, &f->classes)
		f->amounts[*class] = (struct class_amount){ 0 };
	f->classes.len = 0;
	return 0;
}

enum beginnings { NEWER_OBJECTS, UNHELD_OBJECTS, COLLECTIONS, ALL_OBJECTS };

static int take_structures(struct finder *f, enum beginnings from)
{
	for (size_t index = 0; index < f->graph->blocks.len; index++) {
		const struct block *block = &f->graph->blocks.items[index];

		if (from == NEWER_OBJECTS && !block->is_newer)
			continue;
		TRY(graph_should_stop(f->graph));
		for (uint32_t first = 0; first < block->count; first += 64) {
			uint64_t left = UINT64_MAX >> (first + 64 - MIN(first + 64, block->count));

			left &= from == UNHELD_OBJECTS ? ~block->is_held[first / 64] : UINT64_MAX;
			for (; (left &= ~block->is_reached[first / 64]); left &= left - 1) {
				uint32_t object = first + __builtin_ctzll(left);

				if (from != COLLECTIONS ||
				    role_of(f, block_shape(block, object)->class) ==
					    ROLE_COLLECTION)
					TRY(take_structure(f, object_ref_of(index, object)));
			}
		}
	}
	return 0;
}

int unreached_find(struct graph *graph, unreached_list *largest, struct unreached_doubts *doubts)
{
	struct finder f = { graph,
			    largest,
			    doubts,
			    .found_bytes = xcalloc(graph->classes.len, sizeof(*f.found_bytes)),
			    .roles = xcalloc(graph->classes.len, sizeof(*f.roles)),
			    .amounts = xcalloc(graph->classes.len, sizeof(*f.amounts)) };
	int ret = take_structures(&f, NEWER_OBJECTS);

	doubts->missed_bytes = 0;
	for (size_t i = 0; i < graph->classes.len; i++)
		doubts->missed_bytes +=
			f.found_bytes[i] -
			MIN(f.found_bytes[i], graph->classes.items[i].stand_in_bytes);
	for (enum beginnings from = UNHELD_OBJECTS; !ret && from <= ALL_OBJECTS; from++)
		ret = take_structures(&f, from);
	arena_free(&graph->arena, f.stack.items);
	vec_free(&f.classes);
	free(f.amounts);
	free(f.found_bytes);
	free(f.roles);
	return ret;
}
