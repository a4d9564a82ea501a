/* Finds glibc's arenas, and the ranges of memory that each has. Only for malloc.c. */
#pragma once

#include "base/range.h"
#include "target/source.h"

#define FAST_BINS 10
#define BINS 127

/* As glibc has it from 2.27 on. The head of a bin poses as a chunk that begins two words earlier.
 */
struct malloc_state {
	uint32_t lock, flags;
	uint64_t has_fast_chunks;
	vaddr_t fast_bins[FAST_BINS];
	vaddr_t top, last_remainder;
	struct {
		vaddr_t first, last;
	} bins[BINS];
	uint64_t bin_map[2];
	vaddr_t next, next_free;
	uint64_t threads, bytes, most_bytes;
};

struct malloc_arena {
	vaddr_t address;
	struct malloc_state state;
	vaddr_t top_end;
};

struct malloc_arenas {
	VEC(struct malloc_arena) all; /* the main one first */
	address_ranges ranges; /* by address */
	uint64_t mapped; /* or UNKNOWN */
};

static inline vaddr_t malloc_bin_head(vaddr_t arena, size_t bin)
{
	return arena + offsetof(struct malloc_state, bins) + 16 * bin - 16;
}

/* Fills a zeroed result, whose lists the caller frees whatever the outcome. */
int malloc_arenas_find(struct source *source, struct malloc_arenas *arenas) must_check;
