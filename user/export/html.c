/*
 * One page that needs nothing else. Its data comes last, a JSON value to a line, so that the page
 * of a recording can be opened before the recording has ended. page/main.js reads those lines.
 */
#include "base/text.h"
#include "base/time.h"
#include "export/flame.h"
#include "export/format.h"
#include "export/outside.h"
#include "export/spans.h"
#include "model/json_memory.h"
#include "model/json_value.h"
#include "model/names.h"

/* Page events this close together are shown as one. */
#define PAGE_BATCH_NS NS_PER_MS
#define MAX_LOADER_ROWS 100

#define PAGE_FILE(name) ".incbin \"user/export/page/" name "\"\n"
#define EMBED(symbol, files)                                                     \
	extern const char symbol[];                                              \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

EMBED(page_html, PAGE_FILE("page.html"));
EMBED(page_style, PAGE_FILE("page.css"));
EMBED(page_script,
      PAGE_FILE("common.js") PAGE_FILE("flame.js") PAGE_FILE("tables.js") PAGE_FILE("memory.js")
	      PAGE_FILE("capture.js") PAGE_FILE("timeline.js") PAGE_FILE("main.js"));

/* With no "<" in the data, no name can end its element. JSON has "<" only inside strings. */
static ssize_t write_escaped(void *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			fputc_unlocked(bytes[i], out);
	}
	return (ssize_t)size;
}

/* Returns the stream for the data. */
static FILE *open_page(FILE *out)
{
	FILE *data = fopencookie(out, "w", (cookie_io_functions_t){ .write = write_escaped });

	if (!data)
		abort();
	fprintf(out,
		"%s<style>\n%s</style>\n<script>\n%s</script>\n<script id=\"data\" "
		"type=\"application/x-ndjson\">\n",
		page_html, page_style, page_script);
	return data;
}

static void close_page(FILE *data, FILE *out)
{
	fclose(data);
	fputs("</script>\n", out);
}

static void put_line(json_t *value, FILE *data)
{
	json_put(value, data);
	fputc('\n', data);
}

static json_t *json_of_head(const struct report *report)
{
	const struct capture *capture = report->capture;
	autofree char *pointer = outside_pointer(capture);
	json_t *generations = json_array();

	vec_for_each(generation, &capture->generations)
		json_array_append_new(
			generations,
			json_pack("{so so so}", "name", json_of_text(generation->whole.name),
				  "used", json_of_figure(generation->whole.used), "collections",
				  json_of_figure(generation->collections)));
	return json_pack("{ss ss so so so so so so so so}", "kind", "capture", "view",
			 report->view->name, "time", json_of_time(capture->time_ns), "jvm",
			 json_of_jvm(&capture->jvm), "quality", json_of_quality(&capture->quality),
			 "heap", json_of_heap(capture), "focus", json_of_focus(capture),
			 "generations", generations, "memory", json_of_memory(&capture->memory),
			 "pointer", json_of_text(pointer));
}

struct trees {
	FILE *data;
	struct frames frames;
};

static void put_frame(const struct stack *stack, void *context)
{
	struct trees *trees = context;
	const struct row *row = stack->row;

	fprintf(trees->data, ",%zu,%zu,%d,%" PRIu64 ",%" PRIu64, stack->depth,
		frames_number(&trees->frames, row->name), row->is_class, row->instances,
		row->bytes);
}

static void put_trees(const struct capture *capture, FILE *data)
{
	autorow struct row roots = { 0 };
	struct trees trees = { data };

	for (const struct view *view = views; view->name; view++) {
		if (!view->build || !view_has_data(view, capture))
			continue;
		vec_push(&roots.children, (struct row){ 0 });
		view_flame(view, capture, vec_last(&roots.children));
		fprintf(data, "[\"tree\",\"%s\"", view->name);
		flame_walk(vec_last(&roots.children), put_frame, &trees);
		fputs("]\n", data);
	}
	fputs("[\"names\"", data);
	vec_for_each(name, &trees.frames.names) {
		fputc(',', data);
		json_put(json_of_text(*name), data);
	}
	fputs("]\n", data);
	frames_free(&trees.frames);
}

static void put_loaders(const struct capture *capture, FILE *data)
{
	for (size_t i = 0; i < MIN(capture->loaders.len, MAX_LOADER_ROWS); i++) {
		const struct loader_group *group = &capture->loaders.items[i];
		const struct repeated_class *repeated = group->repeated.items;
		autofree char *name = class_display_name(group->name);
		autofree char *holder =
			group->loaders > 1 ? outside_loader_holder(capture, group) : NULL;

		put_line(json_pack("[s o o o o o o o o]", "loader", json_of_text(name),
				   json_of_figure(group->loaders), json_of_figure(group->defined),
				   json_of_figure(group->metaspace),
				   json_of_figure(class_shares_sum(&group->classes).bytes),
				   json_of_text(holder),
				   json_of_text(repeated ? repeated->name : NULL),
				   json_of_figure(repeated ? repeated->copies : UNKNOWN)),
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
	FILE *data = open_page(out);

	put_line(json_of_head(report), data);
	put_trees(capture, data);
	if (capture_has_intervals(capture))
		put_intervals(capture, data);
	put_loaders(capture, data);
	vec_for_each(region, &capture->regions) {
		autofree char *kind = region_kind_name(capture, region);

		put_line(json_pack("[s o o o o]", "region", json_of_address(region->start),
				   json_of_text(kind), json_of_figure(region->end - region->start),
				   json_of_figure(region->live_bytes)),
			 data);
	}
	close_page(data, out);
}

struct timeline {
	FILE *out, *data;
	uint64_t start_ns;
	struct spans spans;
	struct {
		uint64_t time_ns, freed, relocated;
	} pages;
};

static json_t *json_of_moment(const struct timeline *timeline, uint64_t time_ns)
{
	return json_integer((json_int_t)(time_ns - timeline->start_ns));
}

static void *begin(const struct recording_header *header, FILE *out)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));

	*timeline = (struct timeline){ out, open_page(out), header->time_ns };
	put_line(json_pack("{ss so so}", "kind", "events", "time",
			   json_of_time(header->wall_time_ns), "jvm", json_of_jvm(&header->jvm)),
		 timeline->data);
	fflush(timeline->data);
	return timeline;
}

static void put_pages(struct timeline *timeline)
{
	if (timeline->pages.freed || timeline->pages.relocated)
		put_line(json_pack("[s o o o]", "pages",
				   json_of_moment(timeline, timeline->pages.time_ns),
				   json_of_figure(timeline->pages.freed),
				   json_of_figure(timeline->pages.relocated)),
			 timeline->data);
	timeline->pages.freed = timeline->pages.relocated = 0;
}

static void take_page(struct timeline *timeline, const struct event *event)
{
	if (event->time_ns - timeline->pages.time_ns > PAGE_BATCH_NS) {
		put_pages(timeline);
		timeline->pages.time_ns = event->time_ns;
	}
	if (event->size != UNKNOWN)
		*(event->kind == EVENT_PAGE_FREE ? &timeline->pages.freed :
						   &timeline->pages.relocated) += event->size;
}

static void take_event(void *state, const struct event *event)
{
	struct timeline *timeline = state;
	autofree char *name = NULL, *track = NULL;
	const struct span *span;

	if (event_is_page(event))
		return take_page(timeline, event);
	span = spans_take(&timeline->spans, event);
	if (event->has_heap)
		put_line(json_pack("[s o o o]", "heap", json_of_moment(timeline, event->time_ns),
				   json_of_figure(event->heap_used),
				   json_of_figure(event->heap_capacity)),
			 timeline->data);
	if (!span || event_begins(event))
		return;
	name = span_name(event);
	track = span_track(event);
	put_line(json_pack("[s o o b o o o]", "span", json_of_text(track), json_of_text(name),
			   event_is_collection(event), json_of_text(event->cause),
			   json_of_moment(timeline, span->begin_ns),
			   json_of_moment(timeline, event->time_ns)),
		 timeline->data);
	fflush(timeline->data);
}

static void end(void *state, const struct recording_summary *summary)
{
	struct timeline *timeline = state;

	put_pages(timeline);
	put_line(json_pack("[s o o b]", "summary", json_of_moment(timeline, summary->time_ns),
			   json_of_figure(summary->events_lost), summary->jvm_exited),
		 timeline->data);
	close_page(timeline->data, timeline->out);
	spans_free(&timeline->spans);
	free(timeline);
}

static const struct recording_writer recording_writer = { begin, take_event, end };

const struct format format_html = {
	.name = "html",
	.suffixes = { ".html", ".htm" },
	.default_view = VIEW_PACKAGE,
	.write = write_html,
	.recording = &recording_writer,
};
