#include "census/free_blocks.h"

#include "census/walk_steps.h"

/*
 * Among free blocks no guess can be proved: dead objects lie in them, and a block may later start
 * where one did. So such a region is read piece after piece, before anything else, since those
 * pieces outlast the listing. Once it is all read, each listing needs only its free blocks walked
 * again.
 */
bool plan_among_free_blocks(struct job_queue *queue, struct read_job job,
			    const address_ranges *gaps)
{
	if (gaps->len) {
		job.stretch = gaps->items[0];
		job.stretch.end = MIN(job.stretch.end, job.stretch.start + PIECE_BYTES);
		job.certain = true;
		job.last_try = job.counts->failures >= RETRIES_IN_PLACE;
		queue->jobs.len = 0;
		vec_push(&queue->jobs, job);
		return true;
	}
	vec_for_each(segment, &job.counts->segments) {
		job.stretch = (struct address_range){ segment->start, segment->end };
		job.revisited = segment;
		if (segment->free_blocks.outdated)
			vec_push(&queue->jobs, job);
	}
	return false;
}

static int take_blocks(struct walker *walker, struct walk *walk, struct gc *gc, vaddr_t end)
{
	while (walk->at < end) {
		vaddr_t block = walk->at;
		const uint8_t *head;
		uint64_t free_bytes;

		TRY(walk_head(walker, walk, &head));
		TRY(gc_free_block(gc, walk->region, block, head, &free_bytes));
		if (likely(!free_bytes))
			TRY(walk_take_object(walker, walk, walk->top));
		else
			free_blocks_add(&walk->segment.free_blocks, block, free_bytes);
		walk_jump(
			walker, walk,
			block + (free_bytes ?: region_block_bytes(walk->region, walk->at - block)));
	}
	return 0;
}

static int retake_blocks(struct walker *walker, struct walk *walk, struct gc *gc,
			 const struct address_range *ranges, size_t count)
{
	bool unchanged[FREE_BLOCK_BATCH];

	TRY(free_blocks_find_unchanged(gc, walk->region, ranges, count, unchanged,
				       &walker->bytes_read));
	for (size_t i = 0; i < count; i++) {
		if (unchanged[i]) {
			vec_push(&walk->segment.free_blocks.ranges, ranges[i]);
			continue;
		}
		walk_jump(walker, walk, ranges[i].start);
		TRY(take_blocks(walker, walk, gc, ranges[i].end));
		if (walk->at != ranges[i].end)
			return -EBADMSG;
	}
	return 0;
}

int walk_among_free_blocks(struct walker *walker, struct walk *walk, struct gc *gc,
			   const struct free_blocks *only)
{
	if (!only)
		return take_blocks(walker, walk, gc, walk->to);
	for (size_t i = 0; i < only->ranges.len; i += FREE_BLOCK_BATCH)
		TRY(retake_blocks(walker, walk, gc, only->ranges.items + i,
				  MIN(only->ranges.len - i, FREE_BLOCK_BATCH)));
	return 0;
}

void segment_absorb(struct segment *segment, struct segment *found)
{
	struct free_blocks before = segment->free_blocks;

	class_counts_for_each(tally, &found->tallies)
		class_counts_add(&segment->tallies, *tally);
	vec_for_each(mark, &found->marks)
		vec_push(&segment->marks, *mark);
	vec_for_each(range, &found->ranges)
		vec_push(&segment->ranges, *range);
	vec_sort(&segment->ranges, range_by_start);
	vec_for_each(attachment, &found->attachments)
		vec_push(&segment->attachments, *attachment);
	segment->free_blocks = found->free_blocks;
	segment->approximate |= found->approximate;
	found->free_blocks = before;
	segment_free(found);
}
