#include "census/counts.h"

#include "gc/region_index.h"

void segment_free(struct segment *segment)
{
	vec_free(&segment->tallies.packed);
	segment->tallies.last_class = 0;
	vec_free(&segment->marks);
	vec_free(&segment->hits);
	vec_free(&segment->ranges);
	vec_free(&segment->free_blocks.ranges);
	vec_free(&segment->attachments);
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

static void keep_what_holds(struct region_counts *counts, vaddr_t old_top)
{
	vec_for_each(segment, &counts->segments) {
		bool holds = !segment->this_round_only && segment->end <= counts->top;

		segment->end = free_blocks_outdate(&segment->free_blocks, segment->end, old_top);
		if (!holds || segment->end == segment->start)
			segment->end = 0;
	}
	sweep(counts);
}

void heap_counts_carry_over(heap_counts *all, const struct heap_listing *listing)
{
	struct region_index index =
		all->len ? region_index_of(listing) : (struct region_index){ 0 };
	heap_counts before = *all;

	*all = (heap_counts){ 0 };
	vec_for_each(region, &listing->regions)
		vec_push(all, (struct region_counts){ region->start, region->stamp, region->top });
	vec_for_each(old, &before) {
		size_t at = region_index_find_unmoved(&index, old->start, old->stamp);

		if (at >= all->len)
			continue;
		all->items[at].segments = old->segments;
		keep_what_holds(&all->items[at], old->top);
		*old = (struct region_counts){ 0 };
	}
	heap_counts_free(&before);
	region_index_free(&index);
}

bool heap_counts_drop_unloaded(heap_counts *all, struct classes *classes)
{
	bool any = false;

	vec_for_each(counts, all) {
		vec_for_each(segment, &counts->segments) {
			if (segment->skipped_bytes)
				segment->end = 0;
			class_counts_for_each(tally, &segment->tallies)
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

void heap_counts_drop_new(heap_counts *all, const struct heap_listing *listing)
{
	for (size_t i = 0; i < all->len; i++) {
		if (!region_is_new(&listing->regions.items[i]))
			continue;
		vec_for_each(segment, &all->items[i].segments)
			segment->end = 0;
		sweep(&all->items[i]);
	}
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

bool region_counts_drop_unchecked(struct region_counts *counts, vaddr_t end)
{
	vec_for_each(segment, &counts->segments)
		if (segment->is_unchecked && segment->end == end) {
			segment->end = 0;
			return true;
		}
	return false;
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
