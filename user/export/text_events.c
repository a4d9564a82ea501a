/* A recording for a person: seconds since its start, the event, and what is known of it. */
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/spans.h"
#include "export/text.h"

struct text_recording {
	FILE *out;
	uint64_t start_ns;
	struct spans spans;
};

static void *write_header(const struct recording_header *header, FILE *out)
{
	struct text_recording *recording = xcalloc(1, sizeof(*recording));

	recording->out = out;
	recording->start_ns = header->time_ns;
	text_write_jvm(&header->jvm, header->wall_time_ns, 0, out);
	fprintf(out, "Tracing since %s (%s clock)\n\n%11s  %-14s  Details\n",
		show_time(header->wall_time_ns).text, header->clock ?: "unknown", "Seconds",
		"Event");
	return recording;
}

static void write_phase(struct text_recording *recording, const struct event *event)
{
	const char *raw = event_is_collection(event) ? event->name : event->generation;
	autofree char *name = text_printable(raw ?: "-");
	autofree char *cause = text_printable(event->cause ?: "");
	const struct span *span = spans_take(&recording->spans, event);

	fputs(name, recording->out);
	if (*cause)
		fprintf(recording->out, " (%s)", cause);
	if (!event_is_collection(event) && event->seqnum != UNKNOWN)
		fprintf(recording->out, ", seqnum %" PRIu64, event->seqnum);
	if (span && !event_begins(event))
		fprintf(recording->out, ", %s",
			show_duration(event->time_ns - span->begin_ns).text);
	if (event->has_heap)
		fprintf(recording->out, ", %s used", show_size(event->heap_used).text);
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
	struct text_recording *recording = state;

	fprintf(recording->out, "%11.6f  %-14s  ",
		(double)(int64_t)(event->time_ns - recording->start_ns) / NS_PER_S,
		event_kind_name(event->kind));
	if (event_is_page(event))
		write_page(event, recording->out);
	else
		write_phase(recording, event);
	fputc('\n', recording->out);
}

static void write_summary(void *state, const struct recording_summary *summary)
{
	struct text_recording *recording = state;

	fprintf(recording->out, "\n%s event%s in %s", show_count(summary->events).text,
		summary->events == 1 ? "" : "s",
		show_duration(summary->time_ns - recording->start_ns).text);
	if (summary->events_lost == UNKNOWN)
		fputs("; the trace is cut short.\n", recording->out);
	else
		fprintf(recording->out, ", %s lost%s.\n", show_count(summary->events_lost).text,
			summary->jvm_exited ? "; the JVM has exited" : "");
	spans_free(&recording->spans);
	free(recording);
}

const struct recording_writer text_recording_writer = { write_header, write_event, write_summary };
