/* A capture as a page. */
#include "base/text.h"
#include "export/format.h"
#include "export/html_allocations.h"
#include "export/html_diff.h"
#include "export/html_events.h"
#include "export/html_owners.h"
#include "export/html_page.h"
#include "export/html_tree.h"
#include "export/memory_advice.h"
#include "export/native_words.h"
#include "export/outside.h"
#include "export/waste_words.h"
#include "export/wrap.h"
#include "model/json_memory.h"
#include "model/names.h"

#define MAX_LOADER_ROWS 100

static json_t *json_of_thrower(const struct java_thread *thread)
{
	json_t *frames;

	if (!thread)
		return json_null();
	frames = json_array();
	vec_for_each(frame, &thread->frames) {
		autofree char *text = thread_frame_text(frame);

		json_array_append_new(frames, json_of_text(text));
	}
	return json_pack("{so so}", "thread", json_of_text(thread->name), "frames", frames);
}

static json_t *json_of_head(const struct report *report)
{
	const struct capture *capture = report->capture;
	autofree char *pointer = memory_advice(capture, report->view->name);
	autofree char *unreached = html_words_of_unreached(capture);
	json_t *generations = json_array();

	vec_for_each(generation, &capture->generations)
		json_array_append_new(
			generations,
			json_pack("{so so so}", "name", json_of_text(generation->whole.name),
				  "used", json_of_figure(generation->whole.used), "collections",
				  json_of_figure(generation->collections)));
	return json_pack(
		"{ss sb ss so so so so so so so so so so}", "kind", "capture", "is_served",
		report->is_served, "view", report->view->name, "time",
		json_of_time(capture->time_ns), "jvm", json_of_jvm(&capture->jvm), "quality",
		json_of_quality(&capture->quality), "heap", json_of_heap(capture), "focus",
		json_of_focus(capture), "generations", generations, "memory",
		capture_has_process(capture) ? json_of_memory(&capture->memory) : json_null(),
		"pointer", json_of_text(pointer), "largest_unreached", json_of_text(unreached),
		"out_of_memory", json_of_thrower(capture_out_of_memory_thread(capture)));
}

static void put_trees(const struct capture *capture, FILE *data)
{
	struct html_trees trees = { data };

	for (const struct view *view = views; view->name; view++) {
		struct row root = { 0 };

		/* The page makes the holders from the paths, so that it can follow them further. */
		if (!view->build || !view_has_data(view, capture) || view->id == VIEW_HOLDER)
			continue;
		if (view->id == VIEW_OWNER) {
			html_put_retained(&trees, &capture->retained);
			continue;
		}
		view_flame(view, capture, &root);
		html_put_rows(&trees, view->name, &root);
	}
	html_trees_end(&trees);
}

static void put_loaders(const struct capture *capture, FILE *data)
{
	for (size_t i = 0; i < MIN(capture->loaders.len, MAX_LOADER_ROWS); i++) {
		const struct loader_group *group = &capture->loaders.items[i];
		const struct repeated_class *repeated = group->repeated.items;
		autofree char *name = class_display_name(group->name);
		autofree char *holder =
			group->loaders > 1 ? outside_loader_holder(capture, group) : NULL;
		json_t *row = json_pack("{so so so}", "name", json_of_text(name), "holder",
					json_of_text(holder), "repeated",
					json_of_text(repeated ? repeated->name : NULL));

		json_set_figure(row, "copies", repeated ? repeated->copies : UNKNOWN);
		json_set_figure(row, "loaders", group->loaders);
		json_set_figure(row, "classes", group->defined);
		json_set_figure(row, "metaspace", group->metaspace);
		json_set_figure(row, "bytes", class_shares_sum(&group->classes).bytes);
		json_set_figure(row, "retained", group->retained_bytes);
		html_put_line(json_pack("[s o]", "loader", row), data);
	}
}

static void put_waste(const struct capture *capture, FILE *data)
{
	vec_for_each(waste, &capture->waste.all) {
		autofree char *words = wrap_undo(waste_words_headline(waste));
		autofree char *cure = wrap_undo(waste_words_cure(waste));

		html_put_line(json_pack("[s {so so so}]", "waste", "words", json_of_text(words),
					"cure", json_of_text(cure), "bytes",
					json_of_figure(waste->bytes)),
			      data);
	}
}

static void put_unowned(const struct capture *capture, FILE *data)
{
	vec_for_each(unowned, &capture->unowned_native) {
		autofree char *holder = native_words_holder(unowned);
		autofree char *what = wrap_undo(native_words_unowned(unowned));

		html_put_line(json_pack("[s {so so so}]", "unowned", "holder", json_of_text(holder),
					"what", json_of_text(what), "bytes",
					json_of_figure(unowned->bytes)),
			      data);
	}
}

/* The low and high bytes of each class, in the order of the class tree. */
static void put_intervals(const struct capture *capture, FILE *data)
{
	autorow struct row root = { 0 };

	views[VIEW_CLASS].build(capture, &root);
	fputs("[\"intervals\"", data);
	vec_for_each(row, &root.children)
		fprintf(data, ",[%" PRIu64 ",%" PRIu64 "]", row->bytes - row->margin.below,
			row->bytes + row->margin.above);
	fputs("]\n", data);
}

static void write_html(const struct report *report, FILE *out)
{
	const struct capture *capture = report->capture;
	FILE *data = html_open(out);

	html_put_line(json_of_head(report), data);
	html_put_owners(capture, data);
	html_put_allocations(capture, data);
	put_waste(capture, data);
	put_unowned(capture, data);
	put_trees(capture, data);
	if (capture_has_intervals(capture))
		put_intervals(capture, data);
	put_loaders(capture, data);
	vec_for_each(region, &capture->regions) {
		autofree char *kind = region_kind_name(capture, region);

		html_put_line(json_pack("[s o o o o]", "region", json_of_address(region->start),
					json_of_text(kind),
					json_of_figure(region->end - region->start),
					json_of_figure(region->live_bytes)),
			      data);
	}
	html_close(data, out);
}

const struct format format_html = {
	.name = "html",
	.suffixes = { ".html", ".htm" },
	.default_view = VIEW_PACKAGE,
	.write = write_html,
	.write_diff = html_write_diff,
	.recording = &html_recording_writer,
};
