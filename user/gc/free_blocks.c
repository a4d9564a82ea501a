#include "gc/free_blocks.h"

/* Blocks that lie closer than this on average are cheaper to walk than to read one by one. */
#define SPARSE_BYTES 512

void free_blocks_add(struct free_blocks *blocks, vaddr_t start, uint64_t bytes)
{
	if (blocks->ranges.len && vec_last(&blocks->ranges)->end == start)
		vec_last(&blocks->ranges)->end += bytes;
	else
		vec_push(&blocks->ranges, (struct address_range){ start, start + bytes });
}

vaddr_t free_blocks_outdate(struct free_blocks *blocks, vaddr_t end, vaddr_t old_top)
{
	if (end == old_top && blocks->ranges.len && vec_last(&blocks->ranges)->end == end)
		end = blocks->ranges.items[--blocks->ranges.len].start;
	blocks->outdated = blocks->ranges.len;
	return end;
}

int free_blocks_find_unchanged(struct gc *gc, const struct region *region,
			       const struct address_range *ranges, size_t count, bool *unchanged,
			       uint64_t *bytes_read)
{
	uint8_t heads[FREE_BLOCK_BATCH][16];
	vaddr_t starts[FREE_BLOCK_BATCH];

	memset(unchanged, 0, count * sizeof(*unchanged));
	if (!count || ranges[count - 1].start - ranges[0].start <= count * SPARSE_BYTES)
		return 0;
	for (size_t i = 0; i < count; i++)
		starts[i] = ranges[i].start;
	TRY(mem_records(gc->vm->mem, starts, count, 0, heads, sizeof(*heads)));
	*bytes_read += count * sizeof(*heads);
	for (size_t i = 0; i < count; i++) {
		uint64_t bytes;

		TRY(gc_free_block(gc, region, starts[i], heads[i], &bytes));
		unchanged[i] = starts[i] + bytes == ranges[i].end;
	}
	return 0;
}
