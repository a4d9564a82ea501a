/*
 * Regions whose objects lie among free blocks, as in CMS's old space. The collector may fill any
 * free block while the region's stamp stays the same. So a scan keeps a list of the free blocks
 * that it has passed, and looks at them again after each listing.
 */
#pragma once

#include "base/range.h"
#include "gc/gc.h"

#define FREE_BLOCK_BATCH 256

static inline bool gc_has_free_blocks(const struct gc *gc)
{
	return gc->backend->free_block;
}

static inline bool region_has_free_blocks(const struct region *region)
{
	return region->min_block;
}

/*
 * Sets *bytes to the size of the block at `at`, whose first 16 bytes are given, if it is free or
 * its object is still being made. Sets it to 0 for an object, as all blocks of other regions are.
 * -E_DEFERRED: its size cannot be told yet. -EBADMSG: it is no block.
 */
must_check static inline int gc_free_block(struct gc *gc, const struct region *region, vaddr_t at,
					   const void *head, uint64_t *bytes)
{
	*bytes = 0;
	return region->min_block ? gc->backend->free_block(gc, region, at, head, bytes) : 0;
}

/* How far it is from the start of an object of that size to the next block. */
static inline uint64_t region_block_bytes(const struct region *region, uint64_t object_bytes)
{
	uint64_t bytes = MAX(object_bytes, region->min_block);

	return region->alignment ? align_up(bytes, region->alignment) : bytes;
}

/* After gc_verify(). -ESTALE: the collector may have filled free blocks since the listing. */
static inline int gc_verify_free_blocks(struct gc *gc, const struct region *region)
{
	return region->min_block ? gc->backend->verify_free_blocks(gc, region) : 0;
}

/* Those in a stretch of a region. All zeroes is none. */
struct free_blocks {
	address_ranges ranges; /* by address; neighbouring blocks share one */
	bool outdated; /* they have not been looked at since the last listing */
};

void free_blocks_add(struct free_blocks *blocks, vaddr_t start, uint64_t bytes);

/*
 * Call it after a new listing. The stretch ends at `end`, and the region's top was `old_top`.
 * Returns how far the stretch still holds: a region's last block grows with the region, so the
 * stretch gives it up if it is free.
 */
vaddr_t free_blocks_outdate(struct free_blocks *blocks, vaddr_t end, vaddr_t old_top);

/*
 * Tells which of up to FREE_BLOCK_BATCH ranges are known to be still one free block. The others
 * must be walked. Adds to *bytes_read.
 */
int free_blocks_find_unchanged(struct gc *gc, const struct region *region,
			       const struct address_range *ranges, size_t count, bool *unchanged,
			       uint64_t *bytes_read) must_check;
