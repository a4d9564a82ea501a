#include "live/live.h"

#include "base/units.h"
#include "census/summary.h"
#include "heap/frame_values.h"
#include "live/classes.h"
#include "live/doubts.h"
#include "live/owner_values.h"
#include "live/stream.h"
#include "live/thread_stacks.h"
#include "live/waste_reads.h"
#include "owners/analysis.h"
#include "snapshot/spool_file.h"
#include "target/resident.h"
#include "waste/waste.h"

#define NOTABLE_UNREAD_PARTS 100
#define LOOK_EVERY_NS (10 * NS_PER_MS)
/* About what the names, the two trees and the capture take later, which cannot go to a file. */
#define LATER_BYTES_PER_CLASS (4 * KIB)

struct run {
	const struct live_options *options;
	struct scan_ctx scan; /* the graph needs only its limits and its beginning */
	_Atomic uint64_t next_look_ns;
	struct spool_file file;
	struct error file_error;
	struct graph graph;
	struct snapshot snapshot;
	struct stream stream;
	struct analysis analysis;
	text_list secrets;
	struct digest_key key;
	waste_examples waste_examples;
};

static int open_file(void *context)
{
	struct run *run = context;

	return spool_file_open(&run->file, run->options->spool_directory, run->options->preferred_directory, &run->file_error) ?:
		       run->file.fd;
}

static int should_stop(void *context)
{
	struct run *run = context;
	const struct scan_limits *limits = run->scan.limits;
	uint64_t now_ns = time_now_ns();

	if (limits->interrupted && *limits->interrupted)
		return -EINTR;
	if (now_ns - run->scan.began_ns > limits->timeout_ns)
		return -ETIMEDOUT;
	if (limits->max_memory == UNKNOWN || now_ns < run->next_look_ns)
		return 0;
	run->next_look_ns = now_ns + LOOK_EVERY_NS;
	return resident_own_bytes() > limits->max_memory ? -ENOMEM : 0;
}

/* Is called once the classes are read, and before anything is copied. */
static int set_budget(void *context, uint64_t objects, uint64_t bytes, struct error *err)
{
	struct run *run = context;
	uint64_t cap = run->scan.limits->max_memory, left = cap - MIN(cap, resident_own_bytes());
	uint64_t later = LATER_BYTES_PER_CLASS * run->snapshot.heap.layouts.all.len;

	(void)objects, (void)bytes, (void)err;
	if (cap != UNKNOWN)
		run->graph.arena.budget_bytes = MIN(left / 2, left - MIN(left, later));
	return 0;
}

/* The census's classes give way to those of the reached objects. Returns the graph's indexes. */
static uint32_t *count_classes(const struct run *run, struct classes *classes,
			       struct capture *capture)
{
	const struct class_layouts *layouts = &run->snapshot.heap.layouts;
	uint32_t *indexes = xcalloc(run->graph.classes.len, sizeof(*indexes));
	class_totals totals[MAX_GENERATIONS] = { 0 };
	autofree uint32_t *by_id = NULL;

	vec_for_each(class, &capture->classes)
		free(class->name);
	capture->classes.len = 0;
	vec_for_each(generation, &capture->generations)
		vec_free(&generation->classes);
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		vec_for_each(layout, &layouts->all) {
			struct amount amount = run->analysis.totals[i][instance_class_of(*layout)];

			class_totals_add(&totals[i], (*layout)->klass.id, amount.instances,
					 amount.bytes);
		}
	capture->heap.filler_bytes = UNKNOWN;
	by_id = summary_of_classes(classes, totals, capture);
	vec_for_each(layout, &layouts->all)
		indexes[instance_class_of(*layout)] = by_id[(*layout)->klass.id];
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		vec_free(&totals[i]);
	return indexes;
}

static void add_to_region(struct capture *capture, vaddr_t address, uint64_t bytes)
{
	struct capture_region *region = capture_region_at(capture, address);

	if (region)
		region->live_bytes += bytes;
}

static void count_regions(const struct run *run, struct capture *capture)
{
	uint64_t reached = run->analysis.nodes.all.items[ROOT_NODE].bytes;
	bool is_known = run->snapshot.young_mode == YOUNG_COPIED;

	vec_for_each(region, &capture->regions)
		region->live_bytes = is_known ? 0 : UNKNOWN;
	vec_for_each(block, &run->graph.blocks)
		if (is_known)
			add_to_region(capture, block->start, block->reached_bytes);
	capture->heap.unreached_bytes = capture->heap.used - MIN(reached, capture->heap.used);
}

static void describe(struct run *run, struct gc *gc, struct capture *capture)
{
	autofree uint32_t *indexes = count_classes(run, gc->classes, capture);

	free(capture->quality.scope);
	capture->quality.scope = xstrdup("reachable");
	count_regions(run, capture);
	analysis_write(&run->analysis, indexes, capture);
	if (run->options->sought)
		sought_settle(run->options->sought, &run->analysis,
			      run->snapshot.young_mode == YOUNG_SEALED);
	doubts_note(&run->snapshot, &run->analysis.nodes, run->stream.fetcher.is_full, capture);
}

/* The owners are right without them, so only an interrupt is a failure. */
static int settle_values(int ret, struct capture *capture)
{
	capture->quality.has_values = true;
	if (ret < 0 && ret != -EINTR)
		capture_note(capture, NOTE_NO_VALUES, "Some values are missing, since %s.",
			     ret == -ETIMEDOUT ? "the time ran out" :
						 "the JVM could not be read any more");
	return ret == -EINTR ? ret : 0;
}

/* Before the analysis, while the threads are still at the same work. */
static int read_frame_values(struct run *run, struct capture *capture)
{
	struct error unused;

	return settle_values(frame_values_read(&run->snapshot.heap, &run->scan,
					       &run->snapshot.roots, &capture->threads,
					       &run->secrets, &unused),
			     capture);
}

static struct locator locator_of(struct run *run)
{
	return (struct locator){ &run->analysis.nodes, &run->snapshot.heap, &run->stream.regions,
				 &run->snapshot.roots };
}

static int read_owner_values(struct run *run, struct capture *capture)
{
	const struct locator locator = locator_of(run);
	struct error unused;
	int ret =
		owner_values_read(&locator, &run->scan, &run->analysis.sites, capture, &run->secrets, &unused) ?:
			waste_read_examples(&locator, &run->scan, &run->waste_examples,
					    &capture->waste, &run->secrets, &unused);

	capture_scrub(capture, &run->secrets);
	return settle_values(ret, capture);
}

/* The owners are right without it, so only an interrupt is a failure. */
static int find_waste(struct run *run, struct capture *capture)
{
	const struct locator locator = locator_of(run);
	uint64_t unread = 0, whole = capture_total(capture).bytes;
	struct error unused;
	int ret = waste_read_large_arrays(&locator, &run->scan, &run->key, &unused);

	if (ret != -EINTR)
		ret = waste_find(&run->analysis.sites, &capture->waste, &run->waste_examples,
				 &unread);
	if (ret == -ETIMEDOUT)
		capture_note(capture, NOTE_TIMED_OUT,
			     "The time ran out before the waste was found; raise --timeout.");
	else if (ret < 0)
		capture_note(capture, NOTE_OUT_OF_MEMORY,
			     "There was no room to find the waste; raise --max-memory.");
	else if (unread > whole / NOTABLE_UNREAD_PARTS)
		capture_note(
			capture, NOTE_ARRAYS_UNREAD,
			"Arrays of %s moved before they could be read. Their waste is not listed.",
			show_size(unread).text);
	return ret == -EINTR ? ret : 0;
}

static void explain_census(struct run *run, int code, struct capture *capture)
{
	int error = run->graph.arena.error;

	thread_list_free(&capture->threads);
	unowned_list_free(&capture->unowned_native);
	capture->quality.has_values = false;
	summary_of_ending(&run->scan, code, capture);
	if (error && run->file.fd >= 0)
		spool_file_failed(&run->file, error, &run->file_error);
	if (error)
		capture_note(
			capture, NOTE_OUT_OF_MEMORY,
			"The references need more than the cap of %s of memory, and lull %s, or "
			"raise --max-memory.",
			show_size(run->scan.limits->max_memory).text, run->file_error.message);
	if (code == -E2BIG)
		capture_note(
			capture, NOTE_OUT_OF_MEMORY,
			"The heap has more than the 2 billion shared objects that lull can take.");
	if (run->snapshot.is_whole && run->snapshot.young_mode != YOUNG_COPIED)
		capture_note(capture, NOTE_PROGRESS, "The young objects are left out.");
	capture_note(capture, NOTE_PROGRESS,
		     "So this is only a census: it counts garbage too, and has no owners.");
}

static int take(struct run *run, struct gc *gc, struct capture *capture, struct error *err)
{
	const struct snapshot_options options = { run->options->limits,
						  -1,
						  .check_room = set_budget,
						  .context = run,
						  .progress = run->options->progress,
						  .sink = &run->stream.sink };
	int ret = 0;

	TRY(snapshot_take(gc, &options, &run->snapshot, capture, err));
	capture->quality.bytes_read += run->stream.fetcher.bytes_read;
	if (run->snapshot.is_whole && run->options->process)
		thread_stacks_add(run->options->process, gc->vm, &run->snapshot.roots, capture);
	if (run->snapshot.is_whole)
		ret = (run->options->values ? read_frame_values(run, capture) : 0) ?:
			      stream_to_graph(&run->stream, capture)		   ?:
			      analysis_run(&run->graph, &run->analysis);
	if (ret < 0 || !run->snapshot.is_whole) {
		explain_census(run, ret, capture);
	} else {
		describe(run, gc, capture);
		ret = run->options->finds_waste ? find_waste(run, capture) : 0;
		ret = !ret && run->options->values ? read_owner_values(run, capture) : ret;
	}
	if (ret == -EINTR)
		return fail(err, EINTR, "interrupted");
	capture->quality.duration_ns = time_now_ns() - run->scan.began_ns;
	return 0;
}

int live_take(struct gc *gc, const struct live_options *options, struct capture *capture,
	      struct text_map *loader_bytes, struct error *err)
{
	struct run run = { options,
			   { gc, &options->limits, time_now_ns(), .frozen_cpu_ns = UNKNOWN },
			   .file.fd = -1 };
	int ret;

	run.graph = (struct graph){
		{ UNKNOWN, open_file, &run }, options->limits.threads, should_stop, &run
	};
	graph_init(&run.graph);
	run.graph.keeps_addresses = options->values;
	run.key = digest_key_new();
	stream_init(&run.stream, &run.snapshot, &run.graph, options->finds_waste ? &run.key : NULL);
	run.stream.sought = options->sought;
	ret = take(&run, gc, capture, err);
	if (!ret && capture_has_scope(capture, "reachable"))
		loaders_sum_retained(&run.analysis.places.loaders, loader_bytes);
	run.graph.arena.is_closing = true;
	analysis_free(&run.analysis);
	stream_free(&run.stream);
	snapshot_free(&run.snapshot);
	graph_free(&run.graph);
	text_list_free(&run.secrets);
	vec_free(&run.waste_examples);
	close_if_open(&run.file.fd);
	return ret;
}
