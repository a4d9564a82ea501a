/*
 * Tells which arrays have the same contents. Most have no twin, and a first pass finds that out in
 * four bytes for each. Only the others get an entry. Both are in the graph's arena.
 */
#pragma once

#include "graph/graph.h"

struct contents {
	uint64_t key; /* 0 in a free entry */
	uint32_t copies, first_blame; /* the caller's; both begin as 0 */
};

/* All zeroes, but for the graph, is an empty one. */
struct duplicates {
	struct graph *graph;
	struct contents *entries;
	size_t len, cap;
};

/* Sets DIGEST_MAY_REPEAT in the digests of the reached arrays that may have a twin. */
int duplicates_mark(struct graph *graph) must_check;

/* The entry for an array with that bit, which lasts until the next call. NULL if there is no room.
 */
struct contents *duplicates_find(struct duplicates *duplicates, const struct shape *shape,
				 uint64_t digest, bool is_of_string);

void duplicates_free(struct duplicates *duplicates);
