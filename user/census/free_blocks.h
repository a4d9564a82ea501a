/* How a census reads a region whose objects lie among free blocks: see gc/free_blocks.h. */
#pragma once

#include "census/jobs.h"

/*
 * Adds the region's next jobs, which are like `job`. Returns whether they are to be the only ones.
 */
bool plan_among_free_blocks(struct job_queue *queue, struct read_job job,
			    const address_ranges *gaps);

/* Walks as walk_carefully() does, and notes the free blocks. With `only`, it walks only those. */
int walk_among_free_blocks(struct walker *walker, struct walk *walk, struct gc *gc,
			   const struct free_blocks *only) must_check;

/* Takes in, and frees, what a walk of the segment's free blocks found. */
void segment_absorb(struct segment *segment, struct segment *found);
