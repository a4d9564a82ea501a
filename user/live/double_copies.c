#include "live/double_copies.h"

#include "graph/block_index.h"
#include "live/fetched_blocks.h"

struct merger {
	struct fetcher *fetcher;
	struct graph *graph;
	object_ref *in_chunk; /* by fetched object: the copy that takes its place, or NO_OBJECT */
};

/* A large array lies in several blocks, and so cannot take the place of a fetched one. */
static bool has_same_shape(const struct graph *graph, object_ref copy,
			   const struct fetched_object *object)
{
	const struct block *block = graph_block(graph, copy);

	return block->has_uncounted && graph_shape(graph, copy)->class == object->shape.class &&
	       graph_shape(graph, copy)->slots == object->target_count &&
	       block_true_bytes(block, object_index(copy)) == 8ULL * object->shape.words;
}

static void find_copies(struct merger *m)
{
	struct block_index index = block_index_of(m->graph);

	for (size_t i = 0; i < m->fetcher->objects.len; i++) {
		struct fetched_object *object = &m->fetcher->objects.items[i];
		object_ref copy =
			object->is_read ? block_index_find(&index, object->address) : NO_OBJECT;
		bool merges = copy != NO_OBJECT && has_same_shape(m->graph, copy, object);

		m->in_chunk[i] = merges ? copy : NO_OBJECT;
		if (object->is_counted && merges)
			block_count(graph_block(m->graph, copy), object_index(copy));
		else if (object->is_counted && copy != NO_OBJECT)
			vec_push(&m->graph->extras,
				 (struct extra_edge){ object->address, fetched_address(i),
						      UNNAMED_FIELD });
	}
	block_index_free(&index);
}

static vaddr_t redirected(const struct merger *m, vaddr_t target)
{
	return fetcher_has(m->fetcher, target) && m->in_chunk[fetched_index(target)] != NO_OBJECT ?
		       m->fetcher->objects.items[fetched_index(target)].address :
		       target;
}

static bool slot_has(const struct merger *m, object_ref copy, uint32_t place, vaddr_t target)
{
	const struct block *block = graph_block(m->graph, copy);
	uint16_t slot = block->slots[block_first_slot(block, object_index(copy)) + place];

	if (fetcher_has(m->fetcher, target))
		target = m->fetcher->objects.items[fetched_index(target)].address;
	if (slot < block->count)
		return slot == block_find(block, target);
	return slot != NULL_SLOT && block->far[slot - block->count] == target;
}

static void give_to_copy(struct merger *m, struct fetched_edge edge)
{
	if (edge.field != NO_INDEX ||
	    (edge.to > NOWHERE && !slot_has(m, m->in_chunk[edge.from], edge.place, edge.to)))
		fetched_edge_add(m->fetcher, edge, m->fetcher->objects.items[edge.from].address,
				 m->graph);
}

void double_copies_merge(struct fetcher *fetcher, struct graph *graph)
{
	autofree object_ref *in_chunk = xcalloc(fetcher->objects.len + 1, sizeof(*in_chunk));
	struct merger m = { fetcher, graph, in_chunk };
	size_t kept = 0;

	find_copies(&m);
	vec_for_each(target, &fetcher->targets)
		*target = redirected(&m, *target);
	vec_for_each(edge, &fetcher->edges) {
		edge->to = redirected(&m, edge->to);
		if (in_chunk[edge->from] == NO_OBJECT)
			fetcher->edges.items[kept++] = *edge;
		else
			give_to_copy(&m, *edge);
	}
	fetcher->edges.len = kept;
	for (size_t i = 0; i < fetcher->objects.len; i++) {
		struct fetched_object *object = &fetcher->objects.items[i];

		if (in_chunk[i] == NO_OBJECT)
			continue;
		for (uint32_t place = 0; place < object->target_count; place++)
			give_to_copy(
				&m, (struct fetched_edge){
					    i, NO_INDEX, place,
					    fetcher->targets.items[object->first_target + place] });
		*object = (struct fetched_object){ object->address };
	}
}
