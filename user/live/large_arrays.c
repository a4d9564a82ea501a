#include "live/large_arrays.h"

#include "graph/link.h"

#define PIECE_BYTES (256 * KIB)

struct array_reader {
	const struct heap_locator *locator;
	uint8_t *piece;
	object_ref object;
	vaddr_t address; /* in the current listing; 0 until it is found there */
	uint32_t length; /* 0 until it is first found */
};

/* Such an array is the one object of its block. */
static bool lacks_digest(const struct graph *graph, const struct block *block)
{
	return block->count == 1 && block->value_count && block->values[0] == NO_DIGEST &&
	       graph->classes.items[block_shape(block, 0)->class].kind == CLASS_ARRAY;
}

void large_arrays_prepare(struct graph *graph)
{
	for (size_t i = 0; i < graph->blocks.len; i++)
		if (lacks_digest(graph, &graph->blocks.items[i]))
			graph_make_node(graph, object_ref_of(i, 0));
}

/* Leaves the address 0 if the array is lost, or its holder has one of another length by now. */
static int locate(struct array_reader *r)
{
	const struct locator *locator = &r->locator->locator;
	const struct heap *heap = r->locator->heap;
	const struct graph *graph = locator->nodes->graph;
	struct heap_object found;
	uint32_t length;
	int ret = locator->find(locator, nodes_of_object(locator->nodes, r->object), r->object,
				&found);

	if (ret <= 0)
		return ret;
	TRY(heap_read(heap, found.address, r->piece, found.class->klass.base_bytes));
	length = load_u32(r->piece, heap->layouts.objects.length_offset);
	if (classes_object_size(heap->gc->classes, &found.class->klass, r->piece) ==
		    8ULL * graph_shape(graph, r->object)->words &&
	    length == (r->length ?: length)) {
		r->address = found.address;
		r->length = length;
	}
	return 0;
}

/* 1 if it was read, and 0 if the array is lost. A collection costs only this piece. */
static int read_piece(struct array_reader *r, uint64_t offset, size_t len)
{
	const struct locator *locator = &r->locator->locator;
	int ret;

	do {
		ret = r->address ? 0 : locate(r);
		if (!ret && r->address)
			ret = heap_read(r->locator->heap, r->address + offset, r->piece, len);
		ret = locator->must_repeat(locator, ret);
		r->address = ret ? 0 : r->address;
	} while (ret > 0);
	return ret == -EFAULT ? 0 : ret ?: r->address != 0;
}

static int read_array(struct array_reader *r, const struct digest_key *key)
{
	const struct graph *graph = r->locator->locator.nodes->graph;
	const struct graph_class *class = graph_class_of(graph, r->object);
	int ret = read_piece(r, 0, class->base_bytes);
	uint64_t body = (uint64_t)r->length * class->element_bytes;
	struct digester digester = { 0 };

	while (ret > 0 && digester.bytes < body) {
		size_t len = MIN(body - digester.bytes, PIECE_BYTES);

		ret = read_piece(r, class->base_bytes + digester.bytes, len);
		digest_add(&digester, key, r->piece, len);
	}
	if (ret > 0)
		graph_block(graph, r->object)->values[0] = digest_finish(
			&digester, class->base_bytes, 8ULL * graph_shape(graph, r->object)->words);
	return MIN(ret, 0);
}

int large_arrays_digest(const struct heap_locator *locator, const struct digest_key *key)
{
	const struct graph *graph = locator->locator.nodes->graph;
	autofree uint8_t *piece = xcalloc(PIECE_BYTES, 1);

	for (size_t i = 0; i < graph->blocks.len; i++)
		if (graph->blocks.items[i].reached_bytes &&
		    lacks_digest(graph, &graph->blocks.items[i]))
			TRY(read_array(
				&(struct array_reader){ locator, piece, object_ref_of(i, 0) },
				key));
	return 0;
}
