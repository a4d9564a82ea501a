#include "live/large_arrays.h"

#include "heap/scan_listing.h"

#define PIECE_BYTES (256 * KIB)

struct array_reader {
	const struct heap_locator *locator;
	const struct digest_key *key;
	uint8_t *piece;
};

/* 1 if it was read, and 0 if the array has moved. A collection elsewhere costs only this piece. */
static int read_piece(const struct array_reader *r, vaddr_t array, uint64_t offset, size_t len)
{
	for (;;) {
		int ret = scan_check(r->locator->scan);

		if (!ret && !heap_locator_is_unmoved(r->locator, array))
			return 0;
		ret = ret ?: heap_read(r->locator->heap, array + offset, r->piece, len);
		if (ret != -EBUSY && ret != -ERESTART)
			return ret == -EFAULT ? 0 : ret ?: 1;
		TRY(scan_list_again(r->locator->scan, r->locator->heap, &(struct error){ 0 }));
	}
}

/* Such an array is the one object of its block. */
static int read_array(const struct array_reader *r, const struct block *block,
		      const struct graph_class *class)
{
	uint32_t length_offset = r->locator->heap->layouts.objects.length_offset;
	uint64_t bytes = 8ULL * block_shape(block, 0)->words, body;
	int ret = read_piece(r, block->start, 0, class->base_bytes);
	struct digester digester = { 0 };

	body = (uint64_t)load_u32(r->piece, length_offset) * class->element_bytes;
	if (ret <= 0 || class->base_bytes + body > bytes)
		return MIN(ret, 0);
	while (digester.bytes < body) {
		size_t len = MIN(body - digester.bytes, PIECE_BYTES);

		ret = read_piece(r, block->start, class->base_bytes + digester.bytes, len);
		if (ret <= 0)
			return ret;
		digest_add(&digester, r->key, r->piece, len);
	}
	block->values[0] = digest_finish(&digester, class->base_bytes, bytes);
	return 0;
}

int large_arrays_digest(const struct heap_locator *locator, const struct digest_key *key)
{
	const struct graph *graph = locator->locator.nodes->graph;
	autofree uint8_t *piece = xcalloc(PIECE_BYTES, 1);
	const struct array_reader reader = { locator, key, piece };

	vec_for_each(block, &graph->blocks) {
		const struct graph_class *class;

		if (block->count != 1 || !block->value_count || !block->reached_bytes)
			continue;
		class = &graph->classes.items[block_shape(block, 0)->class];
		if (class->kind == CLASS_ARRAY && block->values[0] == NO_DIGEST)
			TRY(read_array(&reader, block, class));
	}
	return 0;
}
