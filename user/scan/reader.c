#include "scan/reader.h"

struct lane {
	struct job *job;
	uint64_t guard;
};

static int verify(const struct reader *reader, const struct lane *lane, bool parsed)
{
	const struct region *region = lane->job->region;
	struct gc *gc = reader->vigil->gc;
	int ret;

	do
		ret = gc_verify(gc, region, lane->guard);
	while (vigil_retry(reader->vigil, ret));
	if (ret || !region->min_block)
		return ret;
	ret = gc->backend->verify_vacancies(gc, region);
	/* There are too many to walk between two collections: what those promote may count twice.
	 */
	if (ret == -ESTALE && parsed && reader->queue->urgency == HURRIED) {
		lane->job->part.approximate = true;
		return 0;
	}
	return ret;
}

static void finish(struct reader *reader, struct lane *lane, struct walk *walk, int ret)
{
	struct job *job = lane->job;
	const struct region *region = job->region;

	job->part = walk_end(&reader->walker, walk);
	/* Memory that is not there was given back, or lies behind a broken pointer. */
	if (ret == -EFAULT || (ret == -EBUSY && reader->queue->urgency == FROZEN) ||
	    (ret == -EAGAIN && reader->queue->urgency == FROZEN))
		ret = -EBADMSG;
	if (ret == -EBADMSG && job->last_try) {
		job->part.skipped_bytes = region->top - MIN(job->part.landing, region->top);
		job->part.landing = region->top;
		ret = 0;
	}
	/* Aligned or not, a walk that has reached the last object's end is done with the region. */
	if (job->part.landing >= walk->top) {
		job->part.fleeting |= job->part.skipped_bytes || walk->top != region->top;
		job->part.landing = region->top;
	}
	if (ret == 0 || ret == -EBADMSG)
		ret = verify(reader, lane, ret == 0) ?: ret;
	if (ret < 0)
		part_free(&job->part);
	else if (reader->queue->follower)
		reader->queue->follower->adopt(reader->queue->follower, region, &job->part);
	if (ret == -ESTALE && is_urgent(region, reader->queue->urgency))
		reader->queue->abandoned = true;
	job->result = ret;
	lane->job = NULL;
}

static int sample_blocks(struct reader *reader, const struct job *job, struct walk *walk)
{
	const struct job_queue *queue = reader->queue;
	struct grid_walk task = { .grid = &queue->grid,
				  .gc = reader->vigil->gc,
				  .walker = &reader->walker,
				  .walk = walk,
				  .map = &reader->map,
				  .holes = job->region->allocating ? &queue->holes : NULL,
				  .stop = &reader->vigil->stop,
				  .last_try = job->last_try };

	TRY(grid_walk(&task));
	walk->part.approximate |= task.met_vacancy && queue->urgency == HURRIED;
	walk->part.fleeting |= task.met_vacancy && queue->urgency != HURRIED;
	return 0;
}

/* Does all of a job that cannot be done in step with others. Returns 1 if some is left. */
static int begin(struct reader *reader, struct lane *lane, struct walk *walk)
{
	const struct job *job = lane->job;
	const struct region *region = job->region;
	struct object_map *map = &reader->map;
	int ret;

	do
		ret = gc_objects(reader->vigil->gc, region, reader->queue->urgency, map);
	while (vigil_retry(reader->vigil, ret));
	lane->guard = map->guard;
	walk_begin(walk, region, job->stretch, ret ? region->top : map->top,
		   region->allocating ? &reader->queue->holes : NULL);
	TRY(ret);
	walk->part.approximate = walk->part.fleeting = map->approximate;
	if (grid_covers(&reader->queue->grid, region))
		return sample_blocks(reader, job, walk);
	if (region->min_block)
		return walk_blocks(&reader->walker, walk, reader->vigil->gc,
				   job->revisited ? &job->revisited->vacancies : NULL);
	if (job->guess)
		TRY(walk_guess_start(&reader->walker, walk));
	TRY(walk_marked(&reader->walker, walk, map));
	if (region->alignment || job->last_try || reader->walker.marks)
		return walk_carefully(&reader->walker, walk);
	return walk->at < walk->to;
}

static struct job *next_job(const struct reader *reader)
{
	struct job_queue *queue = reader->queue;
	size_t index = reader->vigil->stop || queue->abandoned ? SIZE_MAX : queue->next++;

	return index < queue->jobs.len ? &queue->jobs.items[index] : NULL;
}

void *reader_work(void *state)
{
	struct reader *reader = state;
	/* With few jobs, leave some to the other threads. */
	size_t width = MIN(howmany(reader->queue->jobs.len, reader->vigil->limits->threads), LANES),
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
