#include "census/reader.h"

#include "census/free_blocks.h"
#include "heap/scan_wait.h"

struct lane {
	struct read_job *job;
	uint64_t guard;
	bool ends_in_filler; /* like the guard, from its object map */
};

static int verify(const struct region_reader *reader, const struct lane *lane, bool parsed)
{
	const struct region *region = lane->job->region;
	struct gc *gc = reader->scan->gc;
	int ret;

	do
		ret = gc_verify(gc, region, lane->guard);
	while (scan_retry(reader->scan, ret));
	TRY(ret);
	ret = gc_verify_free_blocks(gc, region);
	/*
	 * There are too many to walk between two collections: what those promote may count twice.
	 */
	if (ret == -ESTALE && parsed && reader->queue->urgency == HURRIED) {
		lane->job->segment.approximate = true;
		return 0;
	}
	return ret;
}

static void finish(struct region_reader *reader, struct lane *lane, struct walk *walk, int ret)
{
	struct read_job *job = lane->job;
	const struct region *region = job->region;

	job->segment = walk_end(&reader->walker, walk);
	/* Memory that is not there was given back, or lies behind a broken pointer. */
	if (ret == -EFAULT || (ret == -EBUSY && reader->queue->urgency == FROZEN) ||
	    (ret == -E_DEFERRED && reader->queue->urgency == FROZEN))
		ret = -EBADMSG;
	if (ret == -EBADMSG && job->last_try) {
		job->segment.skipped_bytes = region->top - MIN(job->segment.end, region->top);
		job->segment.end = region->top;
		ret = 0;
	}
	/* Aligned or not, a walk that has reached the last object's end is done with the region. */
	if (job->segment.end >= walk->top) {
		job->segment.this_round_only |= job->segment.skipped_bytes ||
						(walk->top != region->top && !lane->ends_in_filler);
		job->segment.end = region->top;
	}
	if (ret == 0 || ret == -EBADMSG)
		ret = verify(reader, lane, ret == 0) ?: ret;
	if (ret < 0)
		segment_free(&job->segment);
	else if (reader->queue->hooks)
		reader->queue->hooks->on_segment(reader->queue->hooks, region, &job->segment);
	if (ret == -ESTALE && is_urgent(region, reader->queue->urgency))
		reader->queue->abandoned = true;
	job->result = ret;
	lane->job = NULL;
}

static int sample_blocks(struct region_reader *reader, const struct read_job *job,
			 struct walk *walk)
{
	const struct job_queue *queue = reader->queue;
	struct sample_walk task = { .plan = &queue->sample,
				    .gc = reader->scan->gc,
				    .walker = &reader->walker,
				    .walk = walk,
				    .map = &reader->map,
				    .holes = job->region->allocating ? &queue->holes : NULL,
				    .stop = &reader->scan->stop,
				    .last_try = job->last_try };

	TRY(sample_walk(&task));
	walk->segment.approximate |= task.met_free_block && queue->urgency == HURRIED;
	walk->segment.this_round_only |= task.met_free_block && queue->urgency != HURRIED;
	return 0;
}

/* Does all of a job that cannot be done in step with others. Returns 1 if some is left. */
static int begin(struct region_reader *reader, struct lane *lane, struct walk *walk)
{
	const struct read_job *job = lane->job;
	const struct region *region = job->region;
	struct object_map *map = &reader->map;
	int ret;

	do
		ret = gc_objects(reader->scan->gc, region, reader->queue->urgency, map);
	while (scan_retry(reader->scan, ret));
	lane->guard = map->guard;
	lane->ends_in_filler = map->ends_in_filler;
	walk_begin(walk, region, job->stretch, ret ? region->top : map->top,
		   region->allocating ? &reader->queue->holes : NULL);
	TRY(ret);
	walk->segment.approximate = walk->segment.this_round_only = map->approximate;
	if (sample_plan_covers(&reader->queue->sample, region))
		return sample_blocks(reader, job, walk);
	if (region_has_free_blocks(region))
		return walk_among_free_blocks(&reader->walker, walk, reader->scan->gc,
					      job->revisited ? &job->revisited->free_blocks : NULL);
	if (job->start_unproved)
		TRY(walk_guess_start(&reader->walker, walk));
	TRY(walk_marked(&reader->walker, walk, map));
	if (region->alignment || job->last_try || reader->walker.marks)
		return walk_carefully(&reader->walker, walk);
	return walk->at < walk->to;
}

static struct read_job *next_job(const struct region_reader *reader)
{
	struct job_queue *queue = reader->queue;
	size_t index = reader->scan->stop || queue->abandoned ? SIZE_MAX : queue->next++;

	return index < queue->jobs.len ? &queue->jobs.items[index] : NULL;
}

void *region_reader_work(void *state)
{
	struct region_reader *reader = state;
	/* With few jobs, leave some to the other threads. */
	size_t width = MIN(howmany(reader->queue->jobs.len, reader->scan->limits->threads), LANES),
	       busy = 0;
	struct lane lanes[LANES] = { 0 };
	struct walk *walks[LANES];

	for (unsigned i = 0; i < LANES; i++)
		walks[i] = &reader->walker.walks[i];
	for (;;) {
		struct walk *walk = walks[MIN(busy, LANES - 1)];
		size_t ended;
		int ret;

		if (busy < width && (lanes[walk->lane].job = next_job(reader))) {
			ret = begin(reader, &lanes[walk->lane], walk);
			if (ret > 0)
				busy++;
			else
				finish(reader, &lanes[walk->lane], walk, ret);
			continue;
		}
		if (!busy)
			return NULL;
		ret = walk_in_step(&reader->walker, walks, busy, &ended);
		walk = walks[ended];
		finish(reader, &lanes[walk->lane], walk, ret);
		walks[ended] = walks[--busy];
		walks[busy] = walk;
	}
}
