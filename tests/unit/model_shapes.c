#include "model_shapes.h"

#include "tests/mock/dice.h"

#define MAX_FIELDS 4
#define SEGMENT_SLOTS 16384

struct roller {
	struct model_heap *heap;
	struct dice dice;
	uint32_t count;
};

static void roll_objects(struct roller *r)
{
	static const char *const fields[MAX_FIELDS] = { "f0", "f1", "f2", "f3" };
	uint32_t special_percent = 15 * roll(&r->dice, 4), long_arrays = roll(&r->dice, 3);

	for (uint32_t i = 0; i < r->count; i++) {
		struct model_class class = { .fields = fields };
		uint32_t slots = 1 + roll(&r->dice, MAX_FIELDS);

		if (roll(&r->dice, 100) < special_percent)
			class.kind = roll(&r->dice, NR_MODEL_KINDS);
		if (class.kind == MODEL_ARRAY && long_arrays) {
			long_arrays--;
			slots = 1020 + roll(&r->dice, 600);
		}
		class.name = xasprintf(class.kind == MODEL_ARRAY ? "[Lapp.C%u;" : "app.C%u", i);
		class.field_count = class.kind == MODEL_ARRAY ? 0 : slots;
		model_add_class(r->heap, class);
		model_add_object(r->heap, i, 2 + slots / 2 + roll(&r->dice, 40), slots);
	}
}

/* Does nothing if the holder is full. */
static void link_to(struct roller *r, uint32_t holder, uint32_t target)
{
	uint32_t count = r->heap->objects.items[holder].slot_count, first = roll(&r->dice, count);
	uint32_t *slots = model_slots(r->heap, holder);

	for (uint32_t i = 0; i < count; i++) {
		if (slots[(first + i) % count] == MODEL_NULL) {
			slots[(first + i) % count] = target;
			return;
		}
	}
}

/* A tree, deep or wide, and then other edges. What finds no room in the tree is garbage. */
static void roll_edges(struct roller *r, const uint32_t *order)
{
	static const uint32_t percents[] = { 0, 3, 10, 30, 100 };
	uint32_t reach = roll(&r->dice, 2) ? r->count : 3 + r->count / 20;
	uint32_t others = r->count * percents[roll(&r->dice, ARRAY_SIZE(percents))] / 100;

	for (uint32_t i = 1; i < r->count; i++)
		link_to(r, order[i - 1 - roll(&r->dice, MIN(i, reach))], order[i]);
	while (others--) {
		uint32_t at = roll(&r->dice, r->count), a = order[at];
		uint32_t b = order[(at + roll(&r->dice, reach)) % r->count];

		switch (roll(&r->dice, 6)) {
		case 0:
			link_to(r, a, a);
			break;
		case 1:
			link_to(r, a, model_slots(r->heap, a)[0]);
			break;
		case 2: /* a loop with two entries, which makes a graph irreducible */
			link_to(r, a, b);
			link_to(r, b, a);
			break;
		case 3:
			link_to(r, b, a);
			break;
		default:
			link_to(r, a, b);
		}
	}
	for (uint32_t i = 0; i < r->count; i++)
		for (uint32_t n = r->heap->objects.items[i].slot_count / 100; n; n--)
			link_to(r, i, roll(&r->dice, r->count));
}

static void roll_roots(struct roller *r, uint32_t first)
{
	uint32_t threads = 0, roots = 1 + roll(&r->dice, 8);

	for (uint32_t i = 0; i < r->count && threads < MODEL_THREADS; i++)
		if (model_kind_of(r->heap, i) == MODEL_THREAD && roll(&r->dice, 2))
			vec_push(&r->heap->roots,
				 (struct graph_root){ i, threads++, GRAPH_THREAD });
	for (uint32_t i = 0; i < roots; i++) {
		struct graph_root root = { i ? roll(&r->dice, r->count) : first };
		bool is_new = true;

		root.kind = GRAPH_LOCAL + roll(&r->dice, 3);
		root.thread = root.kind == GRAPH_LOCAL ? roll(&r->dice, MODEL_THREADS) : 0;
		vec_for_each(other, &r->heap->roots)
			is_new &= other->target != root.target || other->kind != root.kind ||
				  other->thread != root.thread;
		if (is_new)
			vec_push(&r->heap->roots, root);
	}
}

void model_roll(struct model_heap *heap, unsigned seed, uint32_t count)
{
	struct roller r = { heap, dice_from_seed(seed), count };
	autofree uint32_t *order = xcalloc(count, sizeof(*order));
	bool is_shuffled = roll(&r.dice, 2);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = is_shuffled ? roll(&r.dice, i + 1) : i;

		order[i] = order[other];
		order[other] = i;
	}
	heap->block_objects = 1 + roll(&r.dice, count);
	heap->has_later_edges = !roll(&r.dice, 4);
	roll_objects(&r);
	roll_edges(&r, order);
	roll_roots(&r, order[0]);
}

enum { SHOP, LIST, LIST_NODE, MAP, TABLE, MAP_NODE, ITEM };

static void add_library(struct model_heap *heap)
{
	static const char *const shop[] = { "QUEUE", "BY_ID" }, *const list[] = { "first", "last" },
				 *const list_node[] = { "item", "next", "prev" },
				 *const map[] = { "table" }, *const map_node[] = { "value" };
	static const struct model_class classes[] = {
		[SHOP] = { "app.Shop", MODEL_STATICS, shop, 2 },
		[LIST] = { "java.util.LinkedList", MODEL_PLAIN, list, 2 },
		[LIST_NODE] = { "java.util.LinkedList$Node", MODEL_PLAIN, list_node, 3, 2 },
		[MAP] = { "java.util.HashMap", MODEL_PLAIN, map, 1 },
		[TABLE] = { "[Ljava.util.HashMap$Node;", MODEL_ARRAY },
		[MAP_NODE] = { "java.util.HashMap$Node", MODEL_PLAIN, map_node, 1 },
		[ITEM] = { "app.Order" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		model_add_class(heap, classes[i]);
		vec_last(&heap->classes)->name = xstrdup(classes[i].name);
	}
	heap->block_objects = 8000;
}

/* Adds an object in a slot of `holder`, which dominates it. */
static uint32_t add_below(struct model_heap *heap, uint32_t *dominators, uint32_t holder,
			  uint32_t slot, uint32_t class, uint32_t slots)
{
	uint32_t added =
		model_add_object(heap, class, class == ITEM ? ITEM_WORDS : 2 + slots / 2, slots);

	model_slots(heap, holder)[slot] = added;
	dominators[added] = holder;
	return added;
}

/* The shop is object 0, the list is 1, and its entries follow. */
static void add_list(struct model_heap *heap, uint32_t *dominators, uint32_t length)
{
	add_library(heap);
	dominators[model_add_object(heap, SHOP, 14, 2)] = MODEL_NULL;
	add_below(heap, dominators, 0, 0, LIST, 2);
	for (uint32_t i = 0; i < length; i++)
		add_below(heap, dominators, 1 + i, i > 0, LIST_NODE, 3);
}

uint32_t *model_list(struct model_heap *heap, uint32_t length, bool has_links_back)
{
	uint32_t *dominators = xcalloc(2 + length, sizeof(*dominators));

	add_list(heap, dominators, length);
	if (!has_links_back)
		return dominators;
	model_slots(heap, 1)[1] = 1 + length;
	for (uint32_t entry = 3; entry < 2 + length; entry++) {
		model_slots(heap, entry)[2] = entry - 1;
		dominators[entry] = 1;
	}
	return dominators;
}

/* The table has two levels, since a block has no room for one long array. */
uint32_t *model_queue_and_map(struct model_heap *heap, uint32_t items)
{
	uint32_t segments = howmany(items, SEGMENT_SLOTS), table, segment = 0;
	uint32_t *dominators = xcalloc(4 + segments + 3 * items, sizeof(*dominators));

	add_list(heap, dominators, items);
	table = add_below(heap, dominators, add_below(heap, dominators, 0, 1, MAP, 1), 0, TABLE,
			  segments);
	for (uint32_t i = 0; i < items; i++) {
		uint32_t entry, item;

		if (i % SEGMENT_SLOTS == 0)
			segment = add_below(heap, dominators, table, i / SEGMENT_SLOTS, TABLE,
					    SEGMENT_SLOTS);
		entry = add_below(heap, dominators, segment, i % SEGMENT_SLOTS, MAP_NODE, 1);
		item = add_below(heap, dominators, entry, 0, ITEM, 0);
		model_slots(heap, 2 + i)[0] = item;
		dominators[item] = 0;
	}
	return dominators;
}
