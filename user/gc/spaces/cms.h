/* What the files of the CMS back end share. */
#pragma once

#include "gc/spaces/spaces.h"

struct cms_layout {
	uint64_t space, collector, collector_size, bitmap, bitmap_memory, memory_start;
	uint64_t tree, tree_words, lists, list_size, list_count, list_words, linear, linear_words;
};

struct cms {
	struct serial serial;
	struct cms_layout at;
	vaddr_t space, sweep_timer;
	vaddr_t mark_bits, marks_start; /* a bit for each word from marks_start on */
	uint32_t min_block;
};

static inline struct cms *cms_of(struct gc *gc)
{
	return container_of(gc, struct cms, serial.spaces.gc);
}

/* cms_free_blocks.c */
int cms_free_block(struct gc *gc, const struct region *region, vaddr_t at, const void *head,
		   uint64_t *bytes) must_check;
/* Fills in `used` and `largest_free` of the old space, from its free lists. */
int cms_measure(const struct cms *cms, struct space *space) must_check;
