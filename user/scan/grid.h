/*
 * What a sample reads. The address space is cut into cells, and of each cell one block is drawn, so
 * that every byte of every generation has the same chance. The draw depends on the address alone,
 * which lets a sample keep what it read of a region from one view to the next.
 */
#pragma once

#include "scan/walk.h"

struct grid {
	uint64_t block_bytes;
	uint64_t slots; /* blocks in a cell. With fewer than two, everything is read. */
	uint64_t seed;
};

/* One that reads at least `percent` of a heap of which so much is used. */
struct grid grid_draw(double percent, uint64_t used_bytes);

static inline uint64_t grid_cell_bytes(const struct grid *grid)
{
	return grid->slots * grid->block_bytes;
}

/* Regions of few and large objects are counted instead. */
static inline bool grid_covers(const struct grid *grid, const struct region *region)
{
	return grid->slots > 1 && !region->humongous && !region->alignment;
}

/* The part within `stretch` of the first block that reaches into it; empty if there is none. */
struct address_range grid_next_block(const struct grid *grid, struct address_range stretch);

/* The reading of the blocks of one stretch. */
struct grid_walk {
	const struct grid *grid;
	struct gc *gc;
	struct walker *walker;
	struct walk *walk; /* just begun; its part takes the results */
	const struct object_map *map;
	const tlab_holes *holes; /* sorted; may be NULL */
	const _Atomic int *stop;
	bool last_try; /* a block that does not parse is skipped */

	bool met_vacancy; /* on return: a block was partly vacant, and may be filled later */
};

/* Fails as the walks of walk.h do, or with -ECANCELED. */
int grid_walk(struct grid_walk *task) must_check;
