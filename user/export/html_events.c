/* A recording of events as a page. */
#include "export/html_events.h"

#include "base/time.h"
#include "export/html_page.h"
#include "export/spans.h"

/* Page events this close together are shown as one. */
#define PAGE_BATCH_NS NS_PER_MS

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

	*timeline = (struct timeline){ out, html_open(out), header->time_ns };
	html_put_line(json_pack("{ss so so so sb}", "kind", "events", "time",
				json_of_time(header->wall_time_ns), "jvm",
				json_of_jvm(&header->jvm), "clock", json_of_text(header->clock),
				"all_pauses", header->has_all_pauses),
		      timeline->data);
	fflush(timeline->data);
	return timeline;
}

static void put_pages(struct timeline *timeline)
{
	if (timeline->pages.freed || timeline->pages.relocated)
		html_put_line(json_pack("[s o o o]", "pages",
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
		html_put_line(json_pack("[s o o o]", "heap",
					json_of_moment(timeline, event->time_ns),
					json_of_figure(event->heap_used),
					json_of_figure(event->heap_capacity)),
			      timeline->data);
	if (!span || event_begins(event))
		return;
	name = span_name(event);
	track = span_track(event);
	html_put_line(json_pack("[s o o b o o o]", "span", json_of_text(track), json_of_text(name),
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
	html_put_line(json_pack("[s o o b]", "summary", json_of_moment(timeline, summary->time_ns),
				json_of_figure(summary->events_lost), summary->jvm_exited),
		      timeline->data);
	html_close(timeline->data, timeline->out);
	spans_free(&timeline->spans);
	free(timeline);
}

const struct recording_writer html_recording_writer = { begin, take_event, end };
