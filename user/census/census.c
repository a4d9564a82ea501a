/*
 * A census goes in rounds. Each lists the heap, keeps what was counted of the regions that have
 * not moved since the last, and reads the rest, the short-lived first. The first round in which
 * every region is verified gives the heap as of its listing, whatever was collected since.
 */
#include "census/census.h"

#include "base/time.h"
#include "base/units.h"
#include "census/estimate.h"
#include "census/free_blocks.h"
#include "census/reader.h"
#include "census/short_lived.h"
#include "heap/scan_listing.h"
#include "heap/scan_wait.h"
#include "heap/tlab_holes.h"

#define FIRST_PATIENCE_NS (20 * NS_PER_MS)
#define LEAST_PATIENCE_NS NS_PER_MS
#define MAX_GRACE_NS (5 * NS_PER_S)
/* A TLAB that was missed takes a new round, up to so many times. */
#define ROUNDS_FOR_TLABS 10
#define ROUNDS_FOR_FREE_BLOCKS 20
/* New regions that cannot be read whole between two collections are sampled after all. */
#define ROUNDS_COUNTING_NEW 6
#define MARKINGS_FOR_EACH_SHARE 3
#define SHARE_DIVISOR 8
#define LEAST_PERCENT 0.1

struct census {
	struct scan_ctx *scan;
	struct tlab_layout tlabs;
	struct mark_layout marks;
	struct region_reader *readers;
	struct job_queue queue;
	struct heap_listing listing;
	uint64_t move_seq; /* of the listing; only with hooks */
	struct region_history history;
	heap_counts counts;
	double percent;
	unsigned rounds, rounds_for_tlabs, rounds_counting_new;
	unsigned markings; /* of full collections, that were read in at this percentage */
	uint64_t insists_until_ns;
	uint64_t first_collections; /* of the first listing */
	uint64_t grace_ns; /* see tlabs_settle() */
	uint64_t stalled_at; /* the used bytes, while a collection waits for its safepoint */
	bool may_sample, spans_markings, misses_holes;
};

/* How a pass over some regions went. */
struct pass {
	bool progress, deferred, needs_new_round;
	unsigned failures;
};

static int take_result(struct census *census, struct read_job *job, struct pass *pass)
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
		/* No object may start any more where such a segment ends. */
		if (job->start_unproved ||
		    !region_counts_drop_unchecked(job->counts, job->stretch.start))
			job->counts->failures += job->certain;
		pass->failures = MAX(pass->failures, job->counts->failures);
		pass->progress = true;
		return 0;
	case -E_DEFERRED:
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
static int read_regions(struct census *census, bool urgent, struct pass *pass)
{
	struct job_queue *queue = &census->queue;
	int ret = 0;

	do {
		jobs_plan(queue, census->scan->gc, &census->listing, &census->counts, urgent);
		if (!queue->jobs.len)
			break;
		pass->progress = false;
		pass->failures = 0;
		scan_run_threads(census->scan, region_reader_work, census->readers,
				 sizeof(*census->readers),
				 MIN(census->scan->limits->threads, queue->jobs.len));
		vec_for_each(job, &queue->jobs) {
			int taken = take_result(census, job, pass);

			ret = ret ?: taken;
		}
		if (pass->failures)
			scan_sleep(census->scan, pass->failures * NS_PER_MS);
	} while (!ret && !census->scan->stop && pass->progress &&
		 !(urgent && pass->needs_new_round));
	return ret ?: census->scan->stop;
}

/* Threads can also allocate in a survivor space, which is smaller. */
static bool is_eden_full(const struct heap_listing *listing)
{
	uint64_t largest = 0, used = 0, capacity = 0;

	vec_for_each(region, &listing->regions)
		if (region_is_new(region) && !region->humongous)
			largest = MAX(largest, region->end - region->start);
	vec_for_each(region, &listing->regions)
		if (region_is_new(region) && !region->humongous &&
		    region->end - region->start == largest) {
			used += region->top - region->start;
			capacity += largest;
		}
	return used > capacity - capacity / 10;
}

/* Waiting for the threads uses up the quiet window, so each round that fails waits less. */
static int find_holes(struct census *census)
{
	const struct gc *gc = census->scan->gc;
	uint64_t patience_ns =
		MAX(FIRST_PATIENCE_NS >> MIN(census->rounds / 2, 32), LEAST_PATIENCE_NS);
	address_ranges *holes = &census->queue.holes;
	bool frozen = census->queue.urgency == FROZEN;
	bool was_stalled = census->stalled_at == census->listing.used;
	uint64_t grace_ns = frozen || was_stalled ? 0 : MIN(census->grace_ns, MAX_GRACE_NS / 10);
	bool has_waited = grace_ns || was_stalled;
	int unsure;

	holes->len = 0;
	if (census->listing.is_in_marking)
		return 0;
	census->grace_ns -= grace_ns;
	unsure = tlab_holes_find(gc, &census->tlabs, frozen ? 0 : patience_ns, &grace_ns, holes);
	census->grace_ns += grace_ns;
	TRY(unsure);
	/*
	 * The owner has had time to run, and a collection would have emptied eden. So that has not
	 * begun, since some thread is slow to reach the safepoint.
	 */
	census->stalled_at =
		unsure == UNSURE_OF_LOCK_OWNER && has_waited && is_eden_full(&census->listing) ?
			census->listing.used :
			UNKNOWN;
	if (census->stalled_at != UNKNOWN)
		return 0;
	/* Between rounds lull notices a signal, or that the JVM was stopped. */
	if (unsure && !frozen && census->grace_ns)
		return -E_NEXT_ROUND;
	census->misses_holes |= unsure;
	return 0;
}

static int read_counters(struct census *census, struct gc_counters *counters)
{
	struct gc *gc = census->scan->gc;
	int ret;

	do
		ret = gc_counters(gc, counters);
	while (ret == -EBUSY && scan_urgency(census->scan) != FROZEN &&
	       !scan_sleep(census->scan, 100 * NS_PER_US));
	return ret == -EBUSY ? census->scan->stop ?: -E_NEXT_ROUND : ret;
}

static int recheck_classes(struct census *census)
{
	struct classes *classes = census->scan->gc->classes;
	int unloaded = classes_recheck(classes);

	if (unloaded <= 0)
		return unloaded;
	for (unsigned i = 0; i < census->scan->limits->threads; i++)
		class_cache_clear(&census->readers[i].walker.cache);
	return heap_counts_drop_unloaded(&census->counts, classes) ? -E_NEXT_ROUND : 0;
}

/* A sample reads its free blocks anew in each round, so more rounds bring it no closer. */
static enum urgency urgency_of(const struct census *census)
{
	enum urgency urgency = scan_urgency(census->scan);

	if (urgency == PATIENT && census->queue.sample.cell_blocks > 1 &&
	    gc_has_free_blocks(census->scan->gc) && census->rounds >= ROUNDS_FOR_FREE_BLOCKS)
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
			TRY(scan_sleep(census->scan, MIN(NS_PER_MS + 2 * (time_now_ns() - began_ns),
							 20 * NS_PER_MS)));
	} while (pass.deferred && !pass.needs_new_round);
	return pass.needs_new_round ? -E_NEXT_ROUND : 0;
}

static int call_hook(struct census *census)
{
	struct census_hooks *hooks = census->queue.hooks;

	if (!hooks)
		return 0;
	census->rounds_for_tlabs = 0;
	hooks->holes = &census->queue.holes;
	return hooks->on_round(hooks, &census->listing, census->move_seq, &census->counts);
}

/* A marking costs by the object and a copy by the byte, so a heap of arrays may never fit into one.
 */
static void read_less_if_need_be(struct census *census)
{
	if (!census->may_sample || ++census->markings <= MARKINGS_FOR_EACH_SHARE ||
	    time_now_ns() < census->insists_until_ns)
		return;
	census->markings = 1;
	census->percent =
		MAX((census->percent > 0 ? census->percent : 100) / SHARE_DIVISOR, LEAST_PERCENT);
	census->queue.sample.cell_blocks = 0;
	heap_counts_free(&census->counts);
}

static void plan_sample(struct census *census)
{
	struct sample_plan *plan = &census->queue.sample;
	bool counted_new = plan->counts_new;

	if (!plan->cell_blocks)
		*plan = sample_plan_draw(census->percent, census->listing.used);
	plan->is_in_marking = census->listing.is_in_marking;
	plan->counts_new =
		!plan->is_in_marking && census->rounds_counting_new < ROUNDS_COUNTING_NEW &&
		sample_misses_ended_threads(census->scan->gc, &census->tlabs, &census->listing);
	if (plan->counts_new && !counted_new)
		heap_counts_drop_new(&census->counts, &census->listing);
}

/* G1 can answer a full heap with over a thousand young collections a second. */
static bool skips_young(struct census *census)
{
	const struct heap_listing *listing = &census->listing;

	if (census->queue.hooks)
		return census->queue.hooks->skips_young;
	census->first_collections = MIN(census->first_collections, listing->counters.collections);
	return !listing->is_in_marking && !scan_is_frozen(census->scan) &&
	       short_lived_fit_no_gap(listing, time_now_ns() - census->scan->began_ns,
				      listing->counters.collections - census->first_collections);
}

/* Another must follow after -E_NEXT_ROUND, -E_CHANGED or -ERESTART. */
static int run_round(struct census *census, struct error *err)
{
	struct gc_counters now;

	TRY(census->queue.hooks ? scan_list_heap_with_seq(census->scan, &census->listing,
							  &census->move_seq, err) :
				  scan_list_heap(census->scan, &census->listing, err));
	if (census->queue.hooks)
		short_lived_mark_humongous(&census->history, &census->listing);
	if (gc_is_readable_in_collections(census->scan->gc) && !census->listing.is_in_marking)
		short_lived_mark_replaced(&census->history, &census->listing);
	if (census->listing.is_in_marking)
		read_less_if_need_be(census);
	if (census->queue.hooks)
		census->queue.hooks->carry_over(census->queue.hooks, &census->listing,
						census->move_seq, &census->counts);
	else
		heap_counts_carry_over(&census->counts, &census->listing);
	census->queue.skips_young = skips_young(census);
	if (census->percent > 0)
		plan_sample(census);
	census->queue.urgency = urgency_of(census);
	TRY(find_holes(census));
	if (census->queue.hooks)
		census->queue.hooks->on_listing(census->queue.hooks, &census->listing,
						census->move_seq);
	census->rounds_counting_new += census->queue.sample.counts_new;
	TRY(read_listing(census));
	/* A later marking leaves out objects whose replacements are too new for the listing. */
	TRY(read_counters(census, &now));
	census->spans_markings = now.markings != census->listing.counters.markings;
	if (census->spans_markings && census->queue.urgency != HURRIED)
		return -E_NEXT_ROUND;
	TRY(recheck_classes(census));
	TRY(call_hook(census));
	return scan_confirm(census->scan);
}

static int run(struct census *census, const struct census_options *options, struct capture *capture,
	       struct error *err)
{
	struct summary summary = { census->scan, &census->listing };
	struct gc_counters before, after;
	int ret = read_counters(census, &before);

	if (ret < 0)
		before.collections = UNKNOWN;
	do
		ret = run_round(census, err);
	while ((ret == -E_NEXT_ROUND || ret == -E_CHANGED || ret == -ERESTART) && ++census->rounds);
	if (ret < 0 && ((ret != -ETIMEDOUT && ret != -ENOMEM) || !census->listing.generation_count))
		return scan_failed(census->scan, ret, err);
	if (ret < 0 && recheck_classes(census) == -ESRCH)
		return scan_failed(census->scan, -ESRCH, err);
	if (ret < 0)
		call_hook(census);
	summary.cut_short = ret;
	summary.skips_young = !ret && census->queue.skips_young;
	summary.collections = before.collections != UNKNOWN && !read_counters(census, &after) ?
				      after.collections - before.collections :
				      UNKNOWN;
	for (unsigned i = 0; i < census->scan->limits->threads; i++)
		summary.bytes_read += census->readers[i].walker.bytes_read;
	summary_of_heap(&summary, census->percent > 0 ? "sampled" : "present", capture);
	if (census->percent > 0)
		summary_of_sample(&summary, &census->counts, &census->queue.sample, capture);
	else
		summary_of_census(&summary, &census->counts, options, capture);
	if (census->percent != options->percent)
		capture_note(capture, NOTE_READ_IN_COLLECTION,
			     "No marking was long enough for all that was asked, so this is an "
			     "estimate from a share of the heap.");
	if (summary.skips_young && !options->hooks)
		capture_note(capture, NOTE_YOUNG_LEFT_OUT,
			     "Collections came too fast to read the young objects, so %s of the "
			     "heap is not counted.",
			     show_size(short_lived_bytes(&census->listing)).text);
	if (census->spans_markings && !ret)
		capture_note(capture, NOTE_MARKING_ENDED,
			     "A marking ended during each attempt, so short-lived objects "
			     "may be undercounted.");
	if (census->misses_holes)
		capture_note(capture, NOTE_TLAB_UNKNOWN,
			     "A thread stood still while it may have been allocating, so "
			     "what lay in its memory before may be counted.");
	return 0;
}

int census_take(struct scan_ctx *scan, const struct census_options *options,
		struct capture *capture, struct error *err)
{
	struct census census = { scan,
				 .queue.hooks = options->hooks,
				 .percent = options->percent,
				 .grace_ns = MIN(scan->limits->timeout_ns / 2, MAX_GRACE_NS),
				 .first_collections = UNKNOWN,
				 .stalled_at = UNKNOWN };
	int ret;

	scan->needs_marks = options->marks;
	census.may_sample = !options->hooks && !options->ranges && !options->marks;
	census.insists_until_ns = scan->began_ns + options->insisting_ns;
	TRY(tlab_layout_read(scan->gc->vm, &census.tlabs, err));
	if (options->marks)
		TRY(mark_layout_read(scan->gc->vm, &census.marks, err));
	census.readers = xcalloc(scan->limits->threads, sizeof(*census.readers));
	for (unsigned i = 0; i < scan->limits->threads; i++) {
		census.readers[i] = (struct region_reader){ scan, &census.queue };
		walker_init(&census.readers[i].walker, scan->gc, options->ranges || options->hooks);
		census.readers[i].walker.marks = options->marks ? &census.marks : NULL;
	}
	ret = run(&census, options, capture, err);
	for (unsigned i = 0; i < scan->limits->threads; i++) {
		walker_free(&census.readers[i].walker);
		vec_free(&census.readers[i].map.bits);
	}
	free(census.readers);
	vec_free(&census.queue.jobs);
	vec_free(&census.queue.holes);
	vec_free(&census.listing.regions);
	region_history_free(&census.history);
	heap_counts_free(&census.counts);
	return ret;
}
