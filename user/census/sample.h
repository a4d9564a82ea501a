/*
 * What a sample reads. The address space is cut into cells, and of each cell one block is drawn, so
 * that every byte of every generation has the same chance. The draw depends on the address alone,
 * which lets a sample keep what it read of a region from one listing to the next.
 */
#pragma once

#include "census/walk.h"
#include "hotspot/tlabs.h"

struct sample_plan {
	uint64_t block_bytes;
	uint64_t cell_blocks; /* blocks in a cell. With fewer than two, everything is read. */
	uint64_t seed;
	bool is_in_marking; /* as the listing is */
	bool counts_new; /* the regions in which threads allocate are read whole */
};

/* One that reads at least `percent` of a heap of which so much is used. */
struct sample_plan sample_plan_draw(double percent, uint64_t used_bytes);

/*
 * A thread that ends leaves the rest of its TLAB as a filler over stale objects, which a block
 * cannot tell from real ones. Returns whether the threads that there are account for too little of
 * the new regions.
 */
bool sample_misses_ended_threads(const struct gc *gc, const struct tlab_layout *tlabs,
				 const struct heap_listing *listing);

static inline uint64_t sample_plan_cell_bytes(const struct sample_plan *plan)
{
	return plan->cell_blocks * plan->block_bytes;
}

/* Regions of few and large objects are counted instead. */
static inline bool sample_plan_covers(const struct sample_plan *plan, const struct region *region)
{
	return plan->cell_blocks > 1 && !region->humongous && !region->alignment &&
	       !(plan->counts_new && region_is_new(region));
}

/* The part within `stretch` of the first block that reaches into it; empty if there is none. */
struct address_range sample_plan_next_block(const struct sample_plan *plan,
					    struct address_range stretch);

/* The reading of the blocks of one stretch. */
struct sample_walk {
	const struct sample_plan *plan;
	struct gc *gc;
	struct walker *walker;
	struct walk *walk; /* just begun; its part takes the results */
	const struct object_map *map;
	const address_ranges *holes; /* sorted; may be NULL */
	const _Atomic int *stop;
	bool last_try; /* a block that does not parse is skipped */

	bool met_free_block; /* on return: a block was partly free, and may be filled later */
};

/* Fails as the walks of walk.h do, or with -ECANCELED. */
int sample_walk(struct sample_walk *task) must_check;
