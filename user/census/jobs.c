#include "census/jobs.h"

#include "census/free_blocks.h"

#define MAX_PIECES (1 << 15)
#define PIECE_CELLS 64

static void plan_gap(struct job_queue *queue, uint64_t least_bytes, struct read_job job)
{
	struct address_range gap = job.stretch;
	bool split = job.region->splittable && !job.counts->was_split &&
		     gap.end - gap.start > 2 * least_bytes;
	uint64_t piece_bytes = least_bytes * howmany(gap.end - gap.start, MAX_PIECES * least_bytes);

	job.certain &= !split;
	job.last_try = job.certain && job.counts->failures >= RETRIES_IN_PLACE;
	for (; job.stretch.start < gap.end;
	     job.stretch.start = job.stretch.end, job.start_unproved = true) {
		job.stretch.end = split ? MIN(job.stretch.start + piece_bytes, gap.end) : gap.end;
		vec_push(&queue->jobs, job);
	}
}

/* A piece of a sample finds its own first object. One in which no block was drawn is done. */
static void plan_cells(struct job_queue *queue, const struct gc *gc, struct read_job job,
		       const address_ranges *gaps)
{
	const struct sample_plan *plan = &queue->sample;
	const struct region *region = job.region;
	bool split = (region->splittable || region_has_free_blocks(region)) &&
		     (!region->has_hidden_dead || gc->offsets.base);
	uint64_t piece_bytes = split ? PIECE_CELLS * sample_plan_cell_bytes(plan) : region->end;

	job.certain = true;
	job.last_try = job.counts->failures >= RETRIES_IN_PLACE;
	vec_for_each(gap, gaps) {
		for (vaddr_t at = gap->start; at < gap->end; at = job.stretch.end) {
			job.stretch =
				(struct address_range){ at, MIN(at - at % piece_bytes + piece_bytes,
								gap->end) };
			if (sample_plan_next_block(plan, job.stretch).start < job.stretch.end)
				vec_push(&queue->jobs, job);
			else
				vec_push(&job.counts->segments,
					 (struct segment){ at, job.stretch.end });
		}
	}
}

void jobs_plan(struct job_queue *queue, const struct gc *gc, const struct heap_listing *listing,
	       heap_counts *all, bool urgent)
{
	/* Only a whole piece outlasts a marking, and that may take just a few milliseconds. */
	uint64_t piece_bytes =
		listing->is_in_marking && queue->hooks ? PIECE_BYTES / 4 : PIECE_BYTES;
	autovec address_ranges gaps = { 0 };

	queue->jobs.len = 0;
	queue->next = 0;
	queue->abandoned = false;
	for (size_t i = 0; i < all->len; i++) {
		const struct region *region = &listing->regions.items[i];
		struct region_counts *counts = &all->items[i];

		if (is_urgent(region, queue->urgency) != urgent || counts->stale ||
		    (region->short_lived && queue->skips_young))
			continue;
		region_counts_find_gaps(counts, region->top, &gaps);
		if (sample_plan_covers(&queue->sample, region)) {
			plan_cells(queue, gc,
				   (struct read_job){ region, counts, .result = -ECANCELED },
				   &gaps);
			continue;
		}
		if (region_has_free_blocks(region) &&
		    plan_among_free_blocks(
			    queue, (struct read_job){ region, counts, .result = -ECANCELED },
			    &gaps))
			return;
		vec_for_each(gap, &gaps)
			plan_gap(queue, piece_bytes,
				 (struct read_job){ region, counts, *gap,
						    .certain = gap == gaps.items,
						    .result = -ECANCELED });
		counts->was_split = true;
	}
}
