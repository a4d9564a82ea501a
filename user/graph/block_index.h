/*
 * Finds an object by its address, among blocks that are not linked yet. One block can lie within
 * another, where objects were put into a gap after that one was read.
 */
#pragma once

#include "graph/graph.h"

struct block_index {
	const struct block *blocks;
	size_t count;
	const struct map *aliases;
	vaddr_t start;
	uint64_t longest_bytes; /* of any block */
	uint32_t shift, bucket_count;
	uint32_t *first; /* for each bucket, the first block that starts in it or later */
};

struct block_index block_index_of(const struct graph *graph);
void block_index_free(struct block_index *index);

/* NO_OBJECT unless one starts there. */
object_ref block_index_find(const struct block_index *index, vaddr_t address);

/* Brings what that will read into the processor's cache. */
void block_index_prefetch(const struct block_index *index, vaddr_t address);
