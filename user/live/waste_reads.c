#include "live/waste_reads.h"

#include "heap/scan_listing.h"
#include "heap/values.h"
#include "model/secrets.h"

#define PIECE_BYTES (256 * KIB)
#define MAX_EXAMPLES 20

struct array_reader {
	const struct locator *locator;
	struct scan_ctx *scan;
	const struct digest_key *key;
	uint8_t *piece;
	struct error *err;
};

/* 1 if it was read, and 0 if the array has moved. A collection elsewhere costs only this piece. */
static int read_piece(const struct array_reader *r, vaddr_t array, uint64_t offset, size_t len)
{
	for (;;) {
		int ret = scan_check(r->scan);

		if (!ret && !locator_is_unmoved(r->locator, array))
			return 0;
		ret = ret ?: heap_read(r->locator->heap, array + offset, r->piece, len);
		if (ret != -EBUSY && ret != -ERESTART)
			return ret == -EFAULT ? 0 : ret ?: 1;
		TRY(scan_list_again(r->scan, r->locator->heap, r->err));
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

int waste_read_large_arrays(const struct locator *locator, struct scan_ctx *scan,
			    const struct digest_key *key, struct error *err)
{
	const struct graph *graph = locator->nodes->graph;
	autofree uint8_t *piece = xcalloc(PIECE_BYTES, 1);
	const struct array_reader reader = { locator, scan, key, piece, err };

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

static int read_example(const struct locator *locator, const struct waste_example *example,
			struct waste *waste, text_list *secrets)
{
	autovaluesearch struct value_search search = { locator->heap, secrets };
	const char *name = strrchr(waste->fields.items[0], '.') ?: ".";
	struct heap_object string;
	int ret = locator_find(locator, example->node, example->object, &string);

	if (ret <= 0)
		return ret;
	values_start_at(&search, string.address, name + 1, 0, 0, name_is_secret(name + 1));
	TRY(heap_confirm(locator->heap, values_find(&search, 1)));
	if (search.found.len && search.found.items->value.kind == VALUE_TEXT) {
		waste->example = xstrdup(search.found.items->value.text);
		waste->example_copies = example->copies;
	}
	return 0;
}

int waste_read_examples(const struct locator *locator, struct scan_ctx *scan,
			const waste_examples *examples, struct waste_list *list, text_list *secrets,
			struct error *err)
{
	for (size_t i = 0; i < MIN(examples->len, MAX_EXAMPLES); i++) {
		int ret;

		if (!examples->items[i].copies)
			continue;
		while ((ret = scan_check(scan) ?:
						 read_example(locator, &examples->items[i],
							      &list->all.items[i], secrets)) == -EBUSY ||
		       ret == -ERESTART)
			TRY(scan_list_again(scan, locator->heap, err));
		TRY(ret);
	}
	return 0;
}
