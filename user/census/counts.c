#include "census/counts.h"

void segment_free(struct segment *segment)
{
	vec_free(&segment->tallies);
	vec_free(&segment->marks);
	vec_free(&segment->hits);
	vec_free(&segment->ranges);
	vec_free(&segment->free_blocks);
	vec_free(&segment->spooled);
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct address_range *)a)->start,
		       ((const struct address_range *)b)->start);
}

void segment_absorb(struct segment *segment, struct segment *found)
{
	address_ranges before = segment->free_blocks;

	vec_for_each(tally, &found->tallies)
		vec_push(&segment->tallies, *tally);
	vec_for_each(mark, &found->marks)
		vec_push(&segment->marks, *mark);
	vec_for_each(range, &found->ranges)
		vec_push(&segment->ranges, *range);
	vec_sort(&segment->ranges, by_start);
	vec_for_each(lot, &found->spooled)
		vec_push(&segment->spooled, *lot);
	segment->free_blocks = found->free_blocks;
	segment->outdated = false;
	segment->approximate |= found->approximate;
	found->free_blocks = before;
	segment_free(found);
}

/* A region's last block grows with the region, so a segment gives it up if it is free. */
static void reopen(struct segment *segment, vaddr_t old_top)
{
	if (segment->end == old_top && segment->free_blocks.len &&
	    vec_last(&segment->free_blocks)->end == segment->end) {
		segment->end = segment->free_blocks.items[--segment->free_blocks.len].start;
		if (segment->end == segment->start)
			segment->end = 0;
	}
	segment->outdated = segment->free_blocks.len;
}

/* Drops the segments that were emptied by setting their end to 0. */
static bool sweep(struct region_counts *counts)
{
	size_t kept = 0, before = counts->segments.len;

	vec_for_each(segment, &counts->segments) {
		if (segment->end)
			counts->segments.items[kept++] = *segment;
		else
			segment_free(segment);
	}
	counts->segments.len = kept;
	return kept < before;
}

void heap_counts_free(heap_counts *all)
{
	vec_for_each(counts, all) {
		vec_for_each(segment, &counts->segments)
			segment_free(segment);
		vec_free(&counts->segments);
	}
	vec_free(all);
}

void heap_counts_carry_over(heap_counts *all, const struct heap_listing *listing)
{
	heap_counts before = *all;
	size_t at = 0;

	*all = (heap_counts){ 0 };
	vec_for_each(region, &listing->regions) {
		struct region_counts counts = { region->start, region->stamp, region->top };
		vaddr_t old_top = 0;

		while (at < before.len && before.items[at].start < region->start)
			at++;
		if (at < before.len && before.items[at].start == region->start &&
		    before.items[at].stamp == region->stamp) {
			counts.segments = before.items[at].segments;
			old_top = before.items[at].top;
			before.items[at] = (struct region_counts){ 0 };
		}
		vec_for_each(segment, &counts.segments) {
			if (segment->this_round_only || segment->end > region->top)
				segment->end = 0;
			reopen(segment, old_top);
		}
		sweep(&counts);
		vec_push(all, counts);
	}
	heap_counts_free(&before);
}

bool heap_counts_drop_unloaded(heap_counts *all, struct classes *classes)
{
	bool any = false;

	vec_for_each(counts, all) {
		vec_for_each(segment, &counts->segments) {
			if (segment->skipped_bytes)
				segment->end = 0;
			vec_for_each(tally, &segment->tallies)
				if (classes_at(classes, tally->class)->unloaded)
					segment->end = 0;
			vec_for_each(hit, &segment->hits)
				if (classes_at(classes, hit->class)->unloaded)
					segment->end = 0;
		}
		any |= sweep(counts);
	}
	return any;
}

static int by_segment_start(const void *a, const void *b)
{
	return COMPARE(((const struct segment *)a)->start, ((const struct segment *)b)->start);
}

void region_counts_find_gaps(struct region_counts *counts, vaddr_t top, address_ranges *gaps)
{
	vaddr_t at = counts->start;

	gaps->len = 0;
	vec_sort(&counts->segments, by_segment_start);
	vec_for_each(segment, &counts->segments) {
		if (segment->start < at || !segment->end) {
			segment->end = 0;
			continue;
		}
		if (segment->start > at)
			vec_push(gaps, (struct address_range){ at, segment->start });
		at = segment->end;
	}
	if (at < top)
		vec_push(gaps, (struct address_range){ at, top });
	sweep(counts);
}

vaddr_t region_counts_settle(struct region_counts *counts, vaddr_t top)
{
	autovec address_ranges gaps = { 0 };

	region_counts_find_gaps(counts, top, &gaps);
	if (!gaps.len)
		return top;
	vec_for_each(segment, &counts->segments)
		if (segment->start > gaps.items[0].start)
			segment->end = 0;
	sweep(counts);
	return gaps.items[0].start;
}
