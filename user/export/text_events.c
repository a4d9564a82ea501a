/* A trace for a person: seconds since its start, the event, and what is known of it. */
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/text.h"

/* More than any collector has under way at once. Beginnings that never end are dropped. */
#define MAX_OPEN_SPANS 16

/* A collection or a phase that has begun. */
struct span {
	enum event_kind kind;
	char *name;
	uint64_t time_ns;
};

struct trace {
	FILE *out;
	uint64_t start_ns;
	struct span spans[MAX_OPEN_SPANS];
};

static void *write_header(const struct trace_header *header, FILE *out)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));

	trace->out = out;
	trace->start_ns = header->time_ns;
	text_write_jvm(&header->jvm, header->wall_time_ns, 0, out);
	fprintf(out, "Tracing since %s (%s clock)\n\n%11s  %-14s  Details\n",
		show_time(header->wall_time_ns).text, header->clock ?: "unknown", "Seconds",
		"Event");
	return trace;
}

/* Returns when the span began, or UNKNOWN if that was before the trace did. */
static uint64_t close_span(struct trace *trace, enum event_kind kind, const char *name)
{
	for (struct span *span = trace->spans; span < trace->spans + MAX_OPEN_SPANS; span++) {
		if (span->name && span->kind == kind && !strcmp(span->name, name)) {
			free(span->name);
			span->name = NULL;
			return span->time_ns;
		}
	}
	return UNKNOWN;
}

static void open_span(struct trace *trace, const struct event *event, const char *name)
{
	struct span *span = trace->spans;

	close_span(trace, event->kind, name);
	for (size_t i = 0; i < MAX_OPEN_SPANS && span->name; i++)
		span = &trace->spans[i];
	free(span->name);
	*span = (struct span){ event->kind, xstrdup(name), event->time_ns };
}

/* How long the collection or phase took that this event ends; else UNKNOWN. */
static uint64_t time_span(struct trace *trace, const struct event *event, const char *name)
{
	uint64_t began_ns = UNKNOWN;

	if (event->kind == EVENT_GC_END)
		began_ns = close_span(trace, EVENT_GC_BEGIN, name);
	else if (event->kind == EVENT_MARK_END)
		began_ns = close_span(trace, EVENT_MARK_START, name);
	else if (event->kind == EVENT_RELOCATE_END)
		began_ns = close_span(trace, EVENT_RELOCATE_START, name);
	else
		open_span(trace, event, name);
	return began_ns <= event->time_ns ? event->time_ns - began_ns : UNKNOWN;
}

static void write_phase(struct trace *trace, const struct event *event)
{
	const char *raw = event_is_collection(event) ? event->name : event->generation;
	autofree char *name = text_printable(raw ?: "-");
	autofree char *cause = text_printable(event->cause ?: "");
	uint64_t took_ns = time_span(trace, event, name);

	fputs(name, trace->out);
	if (*cause)
		fprintf(trace->out, " (%s)", cause);
	if (!event_is_collection(event) && event->seqnum != UNKNOWN)
		fprintf(trace->out, ", seqnum %" PRIu64, event->seqnum);
	if (took_ns != UNKNOWN)
		fprintf(trace->out, ", %s", show_duration(took_ns).text);
}

static void write_page(const struct event *event, FILE *out)
{
	fprintf(out, "%s, %s", show_address(event->start).text, show_size(event->size).text);
	if (event->live_bytes != UNKNOWN)
		fprintf(out, ", %s live", show_size(event->live_bytes).text);
	if (event->seqnum != UNKNOWN)
		fprintf(out, ", seqnum %" PRIu64, event->seqnum);
	if (event->has_refcount)
		fprintf(out, ", refcount %" PRId64, event->refcount);
}

static void write_event(void *state, const struct event *event)
{
	struct trace *trace = state;

	fprintf(trace->out, "%11.6f  %-14s  ",
		(double)(int64_t)(event->time_ns - trace->start_ns) / NS_PER_S,
		event_kind_name(event->kind));
	if (event_is_page(event))
		write_page(event, trace->out);
	else
		write_phase(trace, event);
	fputc('\n', trace->out);
}

static void write_summary(void *state, const struct trace_summary *summary)
{
	struct trace *trace = state;

	fprintf(trace->out, "\n%s event%s in %s, %s lost%s.\n", show_count(summary->events).text,
		summary->events == 1 ? "" : "s",
		show_duration(summary->time_ns - trace->start_ns).text,
		show_count(summary->events_lost).text,
		summary->jvm_exited ? "; the JVM has exited" : "");
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		free(trace->spans[i].name);
	free(trace);
}

const struct trace_writer text_trace_writer = { write_header, write_event, write_summary };
