/* A trace for a person: seconds since its start, the event, and what is known of it. */
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/spans.h"
#include "export/text.h"

struct trace {
	FILE *out;
	uint64_t start_ns;
	struct spans spans;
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

static void write_phase(struct trace *trace, const struct event *event)
{
	const char *raw = event_is_collection(event) ? event->name : event->generation;
	autofree char *name = text_printable(raw ?: "-");
	autofree char *cause = text_printable(event->cause ?: "");
	const struct span *span = spans_take(&trace->spans, event);

	fputs(name, trace->out);
	if (*cause)
		fprintf(trace->out, " (%s)", cause);
	if (!event_is_collection(event) && event->seqnum != UNKNOWN)
		fprintf(trace->out, ", seqnum %" PRIu64, event->seqnum);
	if (span && !event_begins(event))
		fprintf(trace->out, ", %s", show_duration(event->time_ns - span->begin_ns).text);
	if (event->has_heap)
		fprintf(trace->out, ", %s used", show_size(event->heap_used).text);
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

	fprintf(trace->out, "\n%s event%s in %s", show_count(summary->events).text,
		summary->events == 1 ? "" : "s",
		show_duration(summary->time_ns - trace->start_ns).text);
	if (summary->events_lost == UNKNOWN)
		fputs("; the trace is cut short.\n", trace->out);
	else
		fprintf(trace->out, ", %s lost%s.\n", show_count(summary->events_lost).text,
			summary->jvm_exited ? "; the JVM has exited" : "");
	spans_free(&trace->spans);
	free(trace);
}

const struct trace_writer text_trace_writer = { write_header, write_event, write_summary };
