#include "live/live.h"

#include "base/units.h"
#include "census/census.h"
#include "census/summary.h"
#include "heap/frame_values.h"
#include "live/additions.h"
#include "live/classes.h"
#include "live/doubts.h"
#include "live/graph_room.h"
#include "live/large_arrays.h"
#include "live/stream.h"
#include "live/thread_stacks.h"
#include "owners/analysis.h"

struct run {
	const struct live_options *options;
	struct scan_ctx scan;
	struct graph_room room;
	struct graph graph;
	struct snapshot snapshot;
	struct stream stream;
	struct analysis analysis;
	struct digest_key key;
	struct additions additions;
};

/* Is called once the classes are read, and before anything is copied. */
static int set_budget(void *context, uint64_t objects, uint64_t bytes, struct error *err)
{
	struct run *run = context;

	(void)objects, (void)bytes, (void)err;
	graph_room_set_budget(&run->room, run->snapshot.heap.layouts.all.len);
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
			      run->snapshot.young_mode >= YOUNG_SEALED);
	doubts_note(&run->snapshot, &run->analysis, &run->stream.fetcher, capture);
}

/* Before the analysis, while the threads are still at the same work. */
static int read_frame_values(struct run *run, struct capture *capture)
{
	struct error unused;

	return additions_settle_values(frame_values_read(&run->snapshot.heap, &run->scan,
							 &run->snapshot.roots, &capture->threads,
							 &run->additions.secrets, &unused),
				       capture);
}

static int add_waste_and_values(struct run *run, struct capture *capture)
{
	const struct heap_locator locator =
		heap_locator_of(&run->analysis.nodes, &run->snapshot.heap, &run->scan,
				&run->stream.regions, &run->snapshot.roots);

	if (run->options->finds_waste) {
		if (large_arrays_digest(&locator, &run->key) == -EINTR)
			return -EINTR;
		TRY(additions_find_waste(&run->additions, &run->analysis.sites, capture));
	}
	return run->options->values ? additions_read_values(&run->additions, &locator.locator,
							    &run->analysis.sites, capture) :
				      0;
}

static void explain_census(struct run *run, int code, struct capture *capture)
{
	autofree char *needs = graph_room_why_full(&run->room);

	thread_list_free(&capture->threads);
	unowned_list_free(&capture->unowned_native);
	capture->quality.has_values = false;
	summary_of_ending(&run->scan, code, capture);
	if (needs)
		capture_note(capture, NOTE_OUT_OF_MEMORY, "The references need %s.", needs);
	if (code == -E2BIG)
		capture_note(
			capture, NOTE_OUT_OF_MEMORY,
			"The heap has more than the 2 billion shared objects that lull can take.");
	if (run->snapshot.is_whole && run->snapshot.young_mode != YOUNG_COPIED)
		capture_note(capture, NOTE_PROGRESS, "The young objects are left out.");
	capture_note(capture, NOTE_PROGRESS,
		     "So this is only a census: it counts garbage too, and has no owners.");
}

/* The snapshot's own census is in pieces from several markings, and has gaps. */
static void replace_census(struct run *run, struct capture *capture)
{
	uint64_t lacking_bytes = run->snapshot.lacking_copy_bytes;
	struct capture census = { 0 };
	struct error unused;

	if (census_take(&run->scan, &(struct census_options){ 0 }, &census, &unused) < 0)
		return capture_free(&census);
	census.jvm = capture->jvm;
	capture->jvm = (struct jvm_info){ 0 };
	capture_free(capture);
	*capture = census;
	capture_note(capture, NOTE_TIMED_OUT,
		     "Each full collection moved more of the heap than lull could read during one "
		     "marking.");
	if (lacking_bytes)
		capture_note(capture, NOTE_PROGRESS,
			     "A plain copy of the heap is quicker, but needs %s of room under "
			     "--max-memory, and twice that free on the host.",
			     show_size(lacking_bytes + lacking_bytes / 2).text);
	else
		capture_note(capture, NOTE_PROGRESS,
			     "Not even a plain copy of the heap fitted into one; lull needs more "
			     "cores that the collector does not use.");
}

static int analyse(struct run *run)
{
	if (run->options->finds_waste)
		large_arrays_prepare(&run->graph);
	return analysis_run(&run->graph, &run->analysis);
}

static int take(struct run *run, struct gc *gc, struct capture *capture, struct error *err)
{
	const struct snapshot_options options = { run->options->limits,
						  -1,
						  .check_room = set_budget,
						  .context = run,
						  .progress = run->options->progress,
						  .sink = &run->stream.sink,
						  run->options->process };
	int ret = 0;

	TRY(snapshot_take(gc, &options, &run->snapshot, capture, err));
	capture->quality.bytes_read += run->stream.fetcher.pages.bytes_read;
	if (run->snapshot.is_outrun)
		replace_census(run, capture);
	if (run->snapshot.is_whole && run->options->process)
		thread_stacks_add(run->options->process, gc->vm, &run->snapshot.roots, capture);
	if (run->snapshot.is_whole)
		ret = (run->options->values ? read_frame_values(run, capture) : 0) ?:
			      stream_to_graph(&run->stream, capture)		   ?:
										     analyse(run);
	if (ret < 0 || !run->snapshot.is_whole) {
		explain_census(run, ret, capture);
	} else {
		describe(run, gc, capture);
		ret = add_waste_and_values(run, capture);
	}
	if (ret == -EINTR)
		return fail(err, EINTR, "interrupted");
	capture->quality.duration_ns = time_now_ns() - run->scan.began_ns;
	return 0;
}

int live_take(struct gc *gc, const struct live_options *options, struct capture *capture,
	      struct text_map *loader_bytes, struct error *err)
{
	uint64_t now_ns = time_now_ns();
	struct run run = { options,
			   { gc, &options->limits, now_ns, .frozen_cpu_ns = UNKNOWN },
			   { &options->limits, now_ns, options->spool_directory,
			     options->preferred_directory } };
	int ret;

	graph_room_open(&run.room, &run.graph);
	run.graph.keeps_addresses = options->values || options->finds_waste;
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
	graph_room_close(&run.room);
	additions_free(&run.additions);
	return ret;
}
