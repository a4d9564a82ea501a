/*
 * The Trace Event format, which Perfetto reads. It is the form with a bare list, whose readers do
 * not need its closing bracket: a recording that is killed can still be opened.
 */
#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "export/format.h"
#include "export/spans.h"
#include "model/json_value.h"

struct chrome {
	FILE *out;
	int pid;
	struct spans spans;
	struct text_map tracks; /* by name */
	uint64_t freed_bytes, relocated_bytes;
};

/* Microseconds, written exactly: a rounded start could make a slice overlap its neighbour. */
static void put_time(const char *key, uint64_t ns, FILE *out)
{
	fprintf(out, "\"%s\": %llu.%03llu, ", key, ns / NS_PER_US, ns % NS_PER_US);
}

/* Takes args. Times that are UNKNOWN are left out. */
static void put_entry(const struct chrome *chrome, const char *type, const char *name,
		      uint64_t track, uint64_t time_ns, uint64_t duration_ns, json_t *args)
{
	fputs(",\n{", chrome->out);
	if (time_ns != UNKNOWN)
		put_time("ts", time_ns, chrome->out);
	if (duration_ns != UNKNOWN)
		put_time("dur", duration_ns, chrome->out);
	json_put_members(json_pack("{ss ss so si sI so}", "ph", type, "cat", "gc", "name",
				   json_of_text(name), "pid", chrome->pid, "tid", (json_int_t)track,
				   "args", args),
			 chrome->out);
	fputc('}', chrome->out);
}

static uint64_t track_named(struct chrome *chrome, const char *name)
{
	uint64_t *track = text_map_at(&chrome->tracks, name);

	if (!*track) {
		*track = chrome->tracks.entries.len;
		put_entry(chrome, "M", "thread_name", *track, UNKNOWN, UNKNOWN,
			  json_pack("{so}", "name", json_of_text(name)));
	}
	return *track;
}

static void *begin(const struct recording_header *header, FILE *out)
{
	struct chrome *chrome = xcalloc(1, sizeof(*chrome));
	autofree char *raw = xasprintf("%s (%s)", header->jvm.main ?: "JVM",
				       header->jvm.collector ?: "unknown collector");
	autofree char *name = text_printable(raw);

	*chrome = (struct chrome){ out, header->jvm.pid };
	fputc('[', out);
	json_put(json_pack("{ss ss si s{so}}", "ph", "M", "name", "process_name", "pid",
			   chrome->pid, "args", "name", json_of_text(name)),
		 out);
	put_entry(chrome, "i", "trace begins", track_named(chrome, "lull"), header->time_ns,
		  UNKNOWN,
		  json_pack("{so so sb}", "time", json_of_time(header->wall_time_ns), "clock",
			    json_of_text(header->clock), "all_pauses", header->has_all_pauses));
	return chrome;
}

static void set_known(json_t *args, const char *key, json_t *value)
{
	if (!json_is_null(value))
		json_object_set_new(args, key, value);
}

static void put_counter(const struct chrome *chrome, const char *name, uint64_t time_ns,
			uint64_t bytes)
{
	if (bytes <= INT64_MAX)
		put_entry(chrome, "C", name, 0, time_ns, UNKNOWN,
			  json_pack("{so}", "bytes", json_of_figure(bytes)));
}

static void put_page(struct chrome *chrome, const struct event *event)
{
	json_t *args = json_object();

	set_known(args, "start", json_of_address(event->start));
	set_known(args, "size", json_of_figure(event->size));
	set_known(args, "live_bytes", json_of_figure(event->live_bytes));
	set_known(args, "seqnum", json_of_figure(event->seqnum));
	set_known(args, "refcount",
		  event->has_refcount ? json_integer(event->refcount) : json_null());
	put_entry(chrome, "i", event_kind_name(event->kind), track_named(chrome, "pages"),
		  event->time_ns, UNKNOWN, args);
	if (event->kind == EVENT_PAGE_FREE && event->size != UNKNOWN)
		put_counter(chrome, "freed so far", event->time_ns,
			    chrome->freed_bytes += event->size);
	if (event->kind == EVENT_PAGE_RELOCATE && event->live_bytes != UNKNOWN)
		put_counter(chrome, "relocated so far", event->time_ns,
			    chrome->relocated_bytes += event->live_bytes);
}

static void put_end(struct chrome *chrome, const struct event *event, const struct span *span)
{
	autofree char *name = span_name(event), *track_name = span_track(event);
	autofree char *cause = event->cause ? text_printable(event->cause) : NULL;
	uint64_t track = track_named(chrome, track_name);
	json_t *args = json_object();

	set_known(args, "cause", json_of_text(cause));
	set_known(args, "seqnum",
		  event_is_collection(event) ? json_null() : json_of_figure(event->seqnum));
	if (span) {
		put_entry(chrome, "X", name, track, span->begin_ns, event->time_ns - span->begin_ns,
			  args);
	} else {
		autofree char *label = xasprintf("%s ends", name);

		put_entry(chrome, "i", label, track, event->time_ns, UNKNOWN, args);
	}
	if (event->has_heap) {
		put_counter(chrome, "heap used", event->time_ns, event->heap_used);
		put_counter(chrome, "heap committed", event->time_ns, event->heap_capacity);
	}
}

static void take_event(void *state, const struct event *event)
{
	struct chrome *chrome = state;
	const struct span *span;

	if (event_is_page(event))
		return put_page(chrome, event);
	span = spans_take(&chrome->spans, event);
	if (!event_begins(event))
		put_end(chrome, event, span);
}

static void end(void *state, const struct recording_summary *summary)
{
	struct chrome *chrome = state;
	uint64_t track = track_named(chrome, "lull");

	for (const struct span *span = chrome->spans.open;
	     span < chrome->spans.open + MAX_OPEN_SPANS; span++) {
		autofree char *label = span->name ? xasprintf("%s begins", span->name) : NULL;

		if (label)
			put_entry(chrome, "i", label, track, span->begin_ns, UNKNOWN,
				  json_object());
	}
	put_entry(chrome, "i",
		  summary->events_lost == UNKNOWN ? "trace is cut short" : "trace ends", track,
		  summary->time_ns, UNKNOWN,
		  json_pack("{so}", "events_lost", json_of_figure(summary->events_lost)));
	fputs("]\n", chrome->out);
	spans_free(&chrome->spans);
	text_map_free(&chrome->tracks);
	free(chrome);
}

static const struct recording_writer recording_writer = { begin, take_event, end };

const struct format format_chrome = {
	.name = "chrome",
	.suffixes = { ".trace.json", ".chrome.json" },
	.recording = &recording_writer,
};
