#include "hprof/read/read.h"

#include "base/units.h"
#include "hprof/read/blocks.h"
#include "hprof/read/describe.h"
#include "hprof/read/field_types.h"
#include "hprof/read/sizes.h"
#include "hprof/read/threads.h"
#include "live/additions.h"
#include "live/classes.h"
#include "live/graph_room.h"

struct run {
	const char *name;
	const struct live_options *options;
	struct graph_room room;
	struct graph graph;
	struct dump dump;
	struct block_totals totals;
	struct analysis analysis;
	struct additions additions;
	bool has_layout; /* that fits the ids */
};

static int make_graph(struct run *run, int fd, struct capture *capture, struct error *err)
{
	const struct live_options *options = run->options;
	struct digest_key key = digest_key_new();
	struct dump *dump = &run->dump;

	graph_room_set_budget(&run->room, 0);
	TRY(survey_take(fd, run->name, &run->graph, options->progress, &dump->survey, err));
	TRY(dump_classes_read(&dump->survey, run->name, &dump->classes, err));
	run->has_layout = sizes_infer(&dump->survey, &dump->classes);
	dump_open_reader(dump);
	dump->lacks_virtual_frames = dump_lacks_virtual_frames(dump);
	dump->is_redacted = dump_is_redacted(dump);
	if (dump->is_redacted && (options->finds_waste || options->values))
		return fail(err, EINVAL,
			    "%s is redacted, so it has no data for %s; leave that out, or take a "
			    "dump without --redact",
			    run->name, options->values ? "--values" : "--by waste");
	classes_describe(&dump->classes.layouts, &run->graph);
	graph_room_set_budget(&run->room, dump->classes.all.len);
	TRY(dump_blocks_add(dump, options->finds_waste ? &key : NULL, options->progress,
			    &run->graph, &run->totals));
	field_types_guess(&run->graph);
	return dump_threads_add(dump, options->values ? &run->additions.secrets : NULL, &run->graph,
				&capture->threads);
}

static void add_notes(const struct run *run, struct capture *capture)
{
	const struct survey *survey = &run->dump.survey;
	const struct dump_classes *classes = &run->dump.classes;
	const struct object_layout *objects = &classes->layouts.objects;

	if (survey->ending)
		capture_note(
			capture, NOTE_DUMP_CUT,
			"The dump is %s after %s, so objects%s are missing. The true owner of what "
			"is there may be among them.",
			survey->ending == -EBADMSG ? "damaged" : "cut short",
			show_size(survey->end).text,
			capture->threads.len ? "" : " and the threads");
	if (run->dump.lacks_virtual_frames)
		capture_note(capture, NOTE_NO_VIRTUAL_FRAMES,
			     "This JDK leaves the frames of parked virtual threads out of its "
			     "dumps. What they hold is under \"holder not in the dump\".");
	if (run->dump.is_redacted)
		capture_note(capture, NOTE_NO_VALUES,
			     "The dump is redacted, so it has no names of threads, and no sizes of "
			     "direct buffers.");
	if (classes->says_incomplete)
		capture_note(capture, NOTE_DUMP_CUT,
			     "lull could not finish this dump, so objects are missing.");
	if (classes->says_approximate)
		capture_note(capture, NOTE_NOT_MENDED,
			     "lull marked this dump as approximate when it took it.");
	if (run->totals.unknown_objects)
		capture_note(capture, NOTE_FIELDS_UNREADABLE,
			     "%s objects have no class in the dump, so their sizes and what they "
			     "hold are "
			     "missing.",
			     show_count(run->totals.unknown_objects).text);
	capture_note(capture, run->has_layout ? NOTE_CAVEAT : NOTE_SIZES_ASSUMED,
		     "%s %u-byte headers, %u-byte references, %u-byte alignment.",
		     run->has_layout ? "Inferred:" :
				       "The dump's ids are no addresses, so sizes assume",
		     objects->length_offset, object_reference_bytes(objects), objects->alignment);
}

static void describe(struct run *run, struct capture *capture)
{
	autofree uint32_t *indexes = dump_describe_classes(&run->analysis, capture);

	capture->time_ns = run->dump.survey.time_ns;
	dump_describe_jvm(&run->dump, &capture->jvm);
	capture->quality =
		(struct capture_quality){ .scope = xstrdup("reachable"),
					  .source = SOURCE_HPROF,
					  .complete = true,
					  .bytes_read = run->dump.survey.end,
					  .bytes_skipped = run->dump.survey.ending ? UNKNOWN : 0 };
	capture->heap.used = run->totals.bytes;
	capture->heap.capacity = capture->heap.max_capacity = capture->heap.filler_bytes = UNKNOWN;
	capture->heap.unreached_bytes =
		run->totals.bytes - MIN(capture_total(capture).bytes, run->totals.bytes);
	capture->memory = memory_unknown();
	add_notes(run, capture);
	analysis_write(&run->analysis, indexes, capture);
	dump_describe_loaders(&run->dump, &run->analysis, indexes, capture);
}

static int take(struct run *run, int fd, struct capture *capture, struct error *err)
{
	const struct locator locator = dump_locator(&run->dump, &run->analysis.nodes);

	TRY(make_graph(run, fd, capture, err));
	TRY(analysis_run(&run->graph, &run->analysis));
	describe(run, capture);
	if (run->options->finds_waste)
		TRY(additions_find_waste(&run->additions, &run->analysis.sites, capture));
	if (run->options->values)
		TRY(additions_read_values(&run->additions, &locator, &run->analysis.sites,
					  capture));
	capture->quality.duration_ns = time_now_ns() - run->room.began_ns;
	return 0;
}

static int explain(struct run *run, int code, struct error *err)
{
	autofree char *needs = graph_room_why_full(&run->room);

	if (needs)
		return fail(err, ENOSPC, "the references in %s need %s", run->name, needs);
	switch (code) {
	case -ENOMEM:
		return fail(err, ENOMEM, "%s needs more than %s of memory; raise --max-memory",
			    run->name, show_size(run->options->limits.max_memory).text);
	case -ETIMEDOUT:
		return fail(err, ETIMEDOUT, "the time ran out while reading %s; raise --timeout",
			    run->name);
	case -E2BIG:
		return fail(err, E2BIG,
			    "%s is past the limit of 2 billion shared objects; dump a smaller heap",
			    run->name);
	case -ENODATA:
	case -EBADMSG:
		return fail(err, EIO,
			    "%s is damaged, or changed while it was read; wait until it is written",
			    run->name);
	default:
		return fail(err, -code, "cannot read %s: %s; try again", run->name,
			    strerror(-code));
	}
}

int hprof_read(int fd, const char *name, const struct live_options *options,
	       struct capture *capture, struct error *err)
{
	struct run run = { name,
			   options,
			   { &options->limits, time_now_ns(), options->spool_directory,
			     options->preferred_directory } };
	int ret;

	*err->message = '\0';
	graph_room_open(&run.room, &run.graph);
	run.graph.keeps_addresses = options->values;
	ret = take(&run, fd, capture, err);
	if (ret < 0 && !*err->message)
		ret = explain(&run, ret, err);
	run.graph.arena.is_closing = true;
	analysis_free(&run.analysis);
	survey_free(&run.dump.survey);
	graph_room_close(&run.room);
	dump_classes_free(&run.dump.classes);
	additions_free(&run.additions);
	return ret;
}
