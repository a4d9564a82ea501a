#include "graph/block_index.h"

#define BUCKETS_PER_BLOCK 4

struct block_index block_index_of(const struct graph *graph)
{
	const struct block *blocks = graph->blocks.items;
	size_t count = graph->blocks.len;
	struct block_index index = { blocks, count, &graph->aliases, count ? blocks[0].start : 0,
				     .bucket_count = BUCKETS_PER_BLOCK * count + 1 };
	/* The last few can lie far beyond the rest. They share the last bucket. */
	uint64_t span = count ? blocks[count - 1 - count / 64].end - index.start : 0;
	uint32_t block = 0;

	while (span >> index.shift >= index.bucket_count)
		index.shift++;
	index.first = xcalloc(index.bucket_count + 1, sizeof(*index.first));
	for (uint64_t bucket = 0; bucket < index.bucket_count; bucket++) {
		while (block < count && (blocks[block].start - index.start) >> index.shift < bucket)
			block++;
		index.first[bucket] = block;
	}
	index.first[index.bucket_count] = count;
	for (size_t i = 0; i < count; i++)
		index.longest_bytes = MAX(index.longest_bytes, blocks[i].end - blocks[i].start);
	return index;
}

void block_index_free(struct block_index *index)
{
	free(index->first);
	*index = (struct block_index){ 0 };
}

/* How many blocks start at or before the address. If none does, the result is arbitrary. */
static uint32_t count_up_to(const struct block_index *index, vaddr_t address)
{
	uint64_t bucket = MIN((address - index->start) >> index->shift, index->bucket_count - 1);
	uint32_t low = index->first[bucket], high = index->first[bucket + 1];

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (index->blocks[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void block_index_prefetch(const struct block_index *index, vaddr_t address)
{
	uint32_t count = count_up_to(index, address);
	const struct block *block = count ? &index->blocks[count - 1] : NULL;

	if (!block || address - block->start >= block->end - block->start)
		return;
	__builtin_prefetch(&block->starts[address / 512 - block->start / 512]);
	__builtin_prefetch(&block->objects_before[address / 512 - block->start / 512]);
}

static object_ref find(const struct block_index *index, vaddr_t address)
{
	uint32_t low = count_up_to(index, address);

	while (low-- && address - index->blocks[low].start < index->longest_bytes) {
		uint32_t found = block_find(&index->blocks[low], address);

		if (found != NOT_IN_BLOCK)
			return object_ref_of(low, found);
	}
	return NO_OBJECT;
}

object_ref block_index_find(const struct block_index *index, vaddr_t address)
{
	object_ref found = find(index, address);
	const uint64_t *alias =
		found == NO_OBJECT && address ? map_find(index->aliases, address) : NULL;

	return alias ? find(index, *alias) : found;
}
