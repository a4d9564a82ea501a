#include "waste/duplicates.h"

#include "waste/digest.h"

/* Of two bits each. One array in sixteen then shares its cell by chance. */
#define CELLS_PER_ARRAY 16
#define FIRST_ENTRIES 1024
#define AHEAD 16

struct filter {
	struct graph *graph;
	uint8_t *cells; /* bit 0 of a cell if it was met once, and bit 1 if again */
	uint64_t count;
};

struct pending {
	uint64_t *digest, cell;
};

static uint64_t key_of(const struct shape *shape, uint64_t digest)
{
	return hash_mix(hash_mix(digest & ~DIGEST_MAY_REPEAT, shape->class), shape->words);
}

static void meet(const struct filter *filter, struct pending array, bool marks)
{
	uint8_t *cells = &filter->cells[array.cell / 4];
	unsigned shift = array.cell % 4 * 2;

	if (marks)
		*array.digest |= *cells >> shift & 2 ? DIGEST_MAY_REPEAT : 0;
	else
		*cells |= (*cells >> shift & 1 ? 3 : 1) << shift;
}

/* Each cell misses the cache, so it is asked for some arrays before it is needed. */
static void pass_block(const struct filter *filter, const struct block *block, bool marks)
{
	struct pending ring[AHEAD];
	uint64_t *digest = block->values;
	size_t count = 0;

	for (uint32_t word = 0; block->value_count && word < howmany(block->count, 64); word++) {
		for (uint64_t bits = block->has_value[word]; bits; bits &= bits - 1, digest++) {
			unsigned bit = __builtin_ctzll(bits);
			const struct shape *shape = block_shape(block, 64 * word + bit);
			struct pending *next = &ring[count % AHEAD];

			if (!(block->is_reached[word] >> bit & 1) || *digest == NO_DIGEST ||
			    filter->graph->classes.items[shape->class].kind != CLASS_ARRAY)
				continue;
			if (count++ >= AHEAD)
				meet(filter, *next, marks);
			*next = (struct pending){
				digest, (__uint128_t)key_of(shape, *digest) * filter->count >> 64
			};
			__builtin_prefetch(&filter->cells[next->cell / 4]);
		}
	}
	for (size_t i = 0; i < MIN(count, AHEAD); i++)
		meet(filter, ring[i], marks);
}

int duplicates_mark(struct graph *graph)
{
	struct filter filter = { graph, .count = 4 };
	int ret = 0;

	vec_for_each(block, &graph->blocks)
		filter.count += (uint64_t)CELLS_PER_ARRAY * block->value_count;
	arena_new(&graph->arena, filter.cells, filter.count / 4);
	for (int marks = 0; marks < 2; marks++)
		for (size_t i = 0; i < graph->blocks.len && !(ret = graph_should_stop(graph)); i++)
			pass_block(&filter, &graph->blocks.items[i], marks);
	arena_free(&graph->arena, filter.cells);
	return ret;
}

static struct contents *entry_for(const struct duplicates *duplicates, uint64_t key)
{
	size_t at = key >> 1 & (duplicates->cap - 1);

	while (duplicates->entries[at].key && duplicates->entries[at].key != key)
		at = (at + 1) & (duplicates->cap - 1);
	return &duplicates->entries[at];
}

static int grow(struct duplicates *duplicates)
{
	struct duplicates larger = { duplicates->graph, NULL, duplicates->len,
				     MAX(2 * duplicates->cap, FIRST_ENTRIES) };

	arena_new(&larger.graph->arena, larger.entries, larger.cap);
	for (size_t i = 0; i < duplicates->cap; i++)
		if (duplicates->entries[i].key)
			*entry_for(&larger, duplicates->entries[i].key) = duplicates->entries[i];
	duplicates_free(duplicates);
	*duplicates = larger;
	return 0;
}

struct contents *duplicates_find(struct duplicates *duplicates, const struct shape *shape,
				 uint64_t digest, bool is_of_string)
{
	uint64_t key = hash_mix(key_of(shape, digest), is_of_string) | 1;
	struct contents *entry;

	if (4 * duplicates->len >= 3 * duplicates->cap && grow(duplicates) < 0)
		return NULL;
	entry = entry_for(duplicates, key);
	duplicates->len += !entry->key;
	entry->key = key;
	return entry;
}

void duplicates_free(struct duplicates *duplicates)
{
	arena_free(&duplicates->graph->arena, duplicates->entries);
}
