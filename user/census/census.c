/*
 * A census goes in rounds. Each takes a listing, keeps what was counted of the regions that have
 * not moved since the last, and reads the rest, the short-lived first. The first round in which
 * every region is verified gives the heap as of its listing, whatever was collected since.
 */
#include "census/census.h"

#include "base/time.h"
#include "census/estimate.h"
#include "census/reader.h"

#define PIECE_BYTES (2 * MIB)
#define MAX_PIECES (1 << 15)
#define PIECE_CELLS 64
#define FIRST_PATIENCE_NS (20 * NS_PER_MS)
#define LEAST_PATIENCE_NS NS_PER_MS
#define MAX_GRACE_NS (5 * NS_PER_S)
/* A half-made object is soon whole. A TLAB that was missed takes a new round. */
#define RETRIES_IN_PLACE 2
#define ROUNDS_FOR_TLABS 10
#define ROUNDS_FOR_FREE_BLOCKS 20

struct census {
	struct scan_ctx scan;
	struct tlab_layout tlabs;
	struct mark_layout marks;
	struct region_reader *readers;
	struct job_queue queue;
	struct heap_listing listing;
	uint64_t move_seq; /* of the listing; only with hooks */
	heap_counts counts;
	double percent;
	unsigned rounds, rounds_for_tlabs;
	uint64_t grace_ns; /* see tlabs_settle() */
	bool spans_markings, misses_holes;
};

/* How a pass over some regions went. */
struct pass {
	bool progress, deferred, needs_new_round;
	unsigned failures;
};

static void plan_gap(struct census *census, struct read_job job)
{
	struct address_range gap = job.stretch;
	bool split = job.region->splittable && !job.counts->was_split &&
		     gap.end - gap.start > 2 * PIECE_BYTES;
	uint64_t piece_bytes = PIECE_BYTES * howmany(gap.end - gap.start, MAX_PIECES * PIECE_BYTES);

	job.certain &= !split;
	job.last_try = job.certain && job.counts->failures >= RETRIES_IN_PLACE;
	for (; job.stretch.start < gap.end; job.stretch.start = job.stretch.end, job.guess = true) {
		job.stretch.end = split ? MIN(job.stretch.start + piece_bytes, gap.end) : gap.end;
		vec_push(&census->queue.jobs, job);
	}
}

/*
 * Among free blocks no guess can be proved: dead objects lie in them, and a block may later start
 * where one did. So such a region is read piece after piece, before anything else, since those
 * pieces outlast the listing. Once it is all read, each listing needs only its free blocks walked
 * again. Returns whether this is to be the only job.
 */
static bool plan_blocks(struct census *census, struct read_job job, const address_ranges *gaps)
{
	if (gaps->len) {
		job.stretch = gaps->items[0];
		job.stretch.end = MIN(job.stretch.end, job.stretch.start + PIECE_BYTES);
		job.certain = true;
		job.last_try = job.counts->failures >= RETRIES_IN_PLACE;
		census->queue.jobs.len = 0;
		vec_push(&census->queue.jobs, job);
		return true;
	}
	vec_for_each(segment, &job.counts->segments) {
		job.stretch = (struct address_range){ segment->start, segment->end };
		job.revisited = segment;
		if (segment->outdated)
			vec_push(&census->queue.jobs, job);
	}
	return false;
}

/* A piece of a sample finds its own first object. One in which no block was drawn is done. */
static void plan_cells(struct census *census, struct read_job job, const address_ranges *gaps)
{
	const struct sample_plan *plan = &census->queue.sample;
	const struct region *region = job.region;
	bool split = (region->splittable || region->min_block) &&
		     (!region->has_hidden_dead || census->scan.gc->offsets.base);
	uint64_t piece_bytes = split ? PIECE_CELLS * sample_plan_cell_bytes(plan) : region->end;

	job.certain = true;
	job.last_try = job.counts->failures >= RETRIES_IN_PLACE;
	vec_for_each(gap, gaps) {
		for (vaddr_t at = gap->start; at < gap->end; at = job.stretch.end) {
			job.stretch =
				(struct address_range){ at, MIN(at - at % piece_bytes + piece_bytes,
								gap->end) };
			if (sample_plan_next_block(plan, job.stretch).start < job.stretch.end)
				vec_push(&census->queue.jobs, job);
			else
				vec_push(&job.counts->segments,
					 (struct segment){ at, job.stretch.end });
		}
	}
}

static void plan_jobs(struct census *census, bool short_lived)
{
	autovec address_ranges gaps = { 0 };

	census->queue.jobs.len = 0;
	census->queue.next = 0;
	census->queue.abandoned = false;
	for (size_t i = 0; i < census->counts.len; i++) {
		const struct region *region = &census->listing.regions.items[i];
		struct region_counts *counts = &census->counts.items[i];

		if (is_urgent(region, census->queue.urgency) != short_lived || counts->stale)
			continue;
		region_counts_find_gaps(counts, region->top, &gaps);
		if (sample_plan_covers(&census->queue.sample, region)) {
			plan_cells(census,
				   (struct read_job){ region, counts, .result = -ECANCELED },
				   &gaps);
			continue;
		}
		if (region->min_block &&
		    plan_blocks(census, (struct read_job){ region, counts, .result = -ECANCELED },
				&gaps))
			return;
		vec_for_each(gap, &gaps)
			plan_gap(census, (struct read_job){ region, counts, *gap,
							    .certain = gap == gaps.items,
							    .result = -ECANCELED });
		counts->was_split = true;
	}
}

static int book(struct census *census, struct read_job *job, struct pass *pass)
{
	switch (job->result) {
	case 0:
		if (job->revisited)
			segment_absorb(job->revisited, &job->segment);
		else
			vec_push(&job->counts->segments, job->segment);
		pass->progress = true;
		if (job->segment.skipped_bytes && job->region->allocating &&
		    census->queue.urgency != FROZEN &&
		    census->rounds_for_tlabs < ROUNDS_FOR_TLABS && !pass->needs_new_round) {
			census->rounds_for_tlabs++;
			pass->needs_new_round = true;
		}
		return 0;
	case -EBADMSG:
	case -ENOENT:
		if (job->revisited)
			job->revisited->end = 0;
		job->counts->failures += job->certain;
		pass->failures = MAX(pass->failures, job->counts->failures);
		pass->progress = true;
		return 0;
	case -EAGAIN:
		pass->deferred = true;
		return 0;
	case -ESTALE:
		job->counts->stale = true;
		/* fall through */
	case -EBUSY:
	case -ECANCELED:
		pass->needs_new_round = true;
		return 0;
	default:
		return job->result;
	}
}

/* Reads these regions until nothing is left but what must wait for a marking. */
static int read_regions(struct census *census, bool short_lived, struct pass *pass)
{
	struct job_queue *queue = &census->queue;
	int ret = 0;

	do {
		plan_jobs(census, short_lived);
		if (!queue->jobs.len)
			break;
		pass->progress = false;
		pass->failures = 0;
		scan_run_threads(&census->scan, region_reader_work, census->readers,
				 sizeof(*census->readers),
				 MIN(census->scan.limits->threads, queue->jobs.len));
		vec_for_each(job, &queue->jobs) {
			int booked = book(census, job, pass);

			ret = ret ?: booked;
		}
		if (pass->failures)
			scan_sleep(&census->scan, pass->failures * NS_PER_MS);
	} while (!ret && !census->scan.stop && pass->progress &&
		 !(short_lived && pass->needs_new_round));
	return ret ?: census->scan.stop;
}

static int by_hole_start(const void *a, const void *b)
{
	return COMPARE(((const struct tlab_hole *)a)->start, ((const struct tlab_hole *)b)->start);
}

/* Waiting for the threads uses up the quiet window, so each round that fails waits less. */
static int find_holes(struct census *census)
{
	const struct gc *gc = census->scan.gc;
	uint64_t patience_ns =
		MAX(FIRST_PATIENCE_NS >> MIN(census->rounds / 2, 32), LEAST_PATIENCE_NS);
	tlab_holes *holes = &census->queue.holes;
	bool frozen = census->queue.urgency == FROZEN;
	uint64_t grace_ns = frozen ? 0 : MIN(census->grace_ns, MAX_GRACE_NS / 10);
	int unsure;

	census->grace_ns -= grace_ns;
	unsure = tlabs_settle(gc->vm, &census->tlabs, frozen ? 0 : patience_ns, &grace_ns, holes);
	census->grace_ns += grace_ns;
	TRY(unsure);
	/* Between rounds lull notices a signal, or that the JVM was stopped. */
	if (unsure && !frozen && census->grace_ns)
		return -EAGAIN;
	census->misses_holes |= unsure;
	vec_for_each(hole, holes) {
		vaddr_t start = (hole->start & gc->address_mask) | gc->address_base;

		*hole = (struct tlab_hole){ start, start + (hole->end - hole->start) };
	}
	vec_sort(holes, by_hole_start);
	return 0;
}

static int read_counters(struct census *census, struct gc_counters *counters)
{
	struct gc *gc = census->scan.gc;
	int ret;

	do
		ret = gc->backend->counters(gc, counters);
	while (ret == -EBUSY && scan_urgency(&census->scan) != FROZEN &&
	       !scan_sleep(&census->scan, 100 * NS_PER_US));
	return ret == -EBUSY ? census->scan.stop ?: -EAGAIN : ret;
}

static int recheck_classes(struct census *census)
{
	struct classes *classes = census->scan.gc->classes;
	int unloaded = classes_recheck(classes);

	if (unloaded <= 0)
		return unloaded;
	for (unsigned i = 0; i < census->scan.limits->threads; i++)
		class_cache_clear(&census->readers[i].walker.cache);
	return heap_counts_drop_unloaded(&census->counts, classes) ? -EAGAIN : 0;
}

/* A sample reads its free blocks anew in each round, so more rounds bring it no closer. */
static enum urgency urgency_of(const struct census *census)
{
	enum urgency urgency = scan_urgency(&census->scan);

	if (urgency == PATIENT && census->queue.sample.slots > 1 &&
	    census->scan.gc->backend->free_block && census->rounds >= ROUNDS_FOR_FREE_BLOCKS)
		return HURRIED;
	return urgency;
}

static int read_listing(struct census *census)
{
	struct pass pass = { 0 };

	do {
		uint64_t began_ns = time_now_ns();

		census->queue.urgency = urgency_of(census);
		pass.deferred = false;
		TRY(read_regions(census, true, &pass));
		/* Just after a young collection there is least to read, and most time for it. */
		if (pass.needs_new_round && census->rounds % 4 != 3)
			break;
		TRY(read_regions(census, false, &pass));
		if (pass.deferred && !pass.needs_new_round)
			TRY(scan_sleep(
				&census->scan,
				MIN(NS_PER_MS + 2 * (time_now_ns() - began_ns), 20 * NS_PER_MS)));
	} while (pass.deferred && !pass.needs_new_round);
	return pass.needs_new_round ? -EAGAIN : 0;
}

static int follow(struct census *census)
{
	struct census_hooks *hooks = census->queue.hooks;

	if (!hooks)
		return 0;
	census->rounds_for_tlabs = 0;
	return hooks->on_round(hooks, &census->scan, &census->listing, census->move_seq,
			       &census->counts);
}

/* -EAGAIN or -ERESTART if it takes another. */
static int run_round(struct census *census, struct error *err)
{
	struct gc_counters now;

	TRY(census->queue.hooks ? scan_list_heap_with_seq(&census->scan, &census->listing,
							  &census->move_seq, err) :
				  scan_list_heap(&census->scan, &census->listing, err));
	heap_counts_carry_over(&census->counts, &census->listing);
	if (census->percent > 0 && !census->queue.sample.slots)
		census->queue.sample = sample_plan_draw(census->percent, census->listing.used);
	census->queue.urgency = urgency_of(census);
	TRY(find_holes(census));
	TRY(read_listing(census));
	/* A later marking leaves out objects whose replacements are too new for the listing. */
	TRY(read_counters(census, &now));
	census->spans_markings = now.markings != census->listing.counters.markings;
	if (census->spans_markings && census->queue.urgency != HURRIED)
		return -EAGAIN;
	TRY(recheck_classes(census));
	TRY(follow(census));
	return scan_confirm(&census->scan);
}

static int run(struct census *census, struct jvm *jvm, const struct census_options *options,
	       struct capture *capture, struct error *err)
{
	struct summary summary = { &census->scan, &census->listing };
	struct gc_counters before, after;
	int ret = read_counters(census, &before);

	jvm_describe(jvm, &capture->jvm);
	if (ret < 0)
		before.collections = UNKNOWN;
	do
		ret = run_round(census, err);
	while ((ret == -EAGAIN || ret == -ERESTART) && ++census->rounds);
	if (ret < 0 && ((ret != -ETIMEDOUT && ret != -ENOMEM) || !census->listing.generation_count))
		return scan_failed(&census->scan, ret, err);
	if (ret < 0 && recheck_classes(census) == -ESRCH)
		return scan_failed(&census->scan, -ESRCH, err);
	if (ret < 0)
		follow(census);
	summary.cut_short = ret;
	summary.collections = before.collections != UNKNOWN && !read_counters(census, &after) ?
				      after.collections - before.collections :
				      UNKNOWN;
	for (unsigned i = 0; i < options->limits.threads; i++)
		summary.bytes_read += census->readers[i].walker.bytes_read;
	summary_of_heap(&summary, census->percent > 0 ? "sampled" : "present", capture);
	if (census->percent > 0)
		summary_of_sample(&summary, &census->counts, &census->queue.sample, capture);
	else
		summary_of_census(&summary, &census->counts, options, capture);
	if (census->spans_markings && !ret) {
		capture->quality.approximate = true;
		capture_note(capture, "A marking ended during each attempt, so short-lived objects "
				      "may be undercounted.");
	}
	if (census->misses_holes) {
		capture->quality.approximate = true;
		capture_note(capture, "A thread stood still while it may have been allocating, so "
				      "what lay in its memory before may be counted.");
	}
	return 0;
}

int census_take(struct jvm *jvm, const struct census_options *options, struct capture *capture,
		struct error *err)
{
	struct census census = { .queue.hooks = options->hooks,
				 .percent = options->percent,
				 .grace_ns = MIN(options->limits.timeout_ns / 2, MAX_GRACE_NS) };
	int ret;

	TRY(tlab_layout_read(jvm->vm, &census.tlabs, err));
	if (options->marks)
		TRY(mark_layout_read(jvm->vm, &census.marks, err));
	TRY(scan_begin(&census.scan, jvm->gc, &options->limits, err));
	census.readers = xcalloc(options->limits.threads, sizeof(*census.readers));
	for (unsigned i = 0; i < options->limits.threads; i++) {
		census.readers[i] = (struct region_reader){ &census.scan, &census.queue };
		walker_init(&census.readers[i].walker, jvm->gc, options->ranges || options->hooks);
		census.readers[i].walker.marks = options->marks ? &census.marks : NULL;
	}
	ret = run(&census, jvm, options, capture, err);
	for (unsigned i = 0; i < options->limits.threads; i++) {
		walker_free(&census.readers[i].walker);
		vec_free(&census.readers[i].map.bits);
	}
	free(census.readers);
	vec_free(&census.queue.jobs);
	vec_free(&census.queue.holes);
	vec_free(&census.listing.regions);
	heap_counts_free(&census.counts);
	return ret;
}
