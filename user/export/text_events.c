/* A recording for a person: a line for each collection, and on request for each phase and page. */
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/spans.h"
#include "export/text.h"

#define LINE "%11s  %8s  %10s  %12s  "

struct text_recording {
	FILE *out;
	uint64_t start_ns, collections;
	bool shows_pages;
	struct spans spans;
	/* For the mean rate of allocation, over the time in which that is known. */
	uint64_t last_end_ns, rated_ns;
	double allocated_bytes;
};

static void *write_header(const struct recording_header *header, FILE *out)
{
	struct text_recording *recording = xcalloc(1, sizeof(*recording));
	autofree char *clock = text_printable(header->clock ?: "unknown");

	*recording = (struct text_recording){ out, header->time_ns, 0, header->shows_pages,
					      .last_end_ns = header->time_ns };
	text_write_jvm(&header->jvm, header->wall_time_ns, 0, out);
	fprintf(out, "Tracing since %s (%s clock)\n", show_time(header->wall_time_ns).text, clock);
	if (!header->has_all_pauses)
		fputs("This clock does not see the pauses within a concurrent cycle.\n", out);
	fprintf(out, "\n" LINE "%s\n", "Seconds", "Took", "Heap after", "Allocating",
		header->shows_pages ? "Collection, phase or page" : "Collection");
	return recording;
}

static struct figure show_rate(uint64_t bytes_per_s)
{
	struct figure figure = { "-" };

	if (bytes_per_s != UNKNOWN)
		snprintf(figure.text, sizeof(figure.text), "%.20s/s", show_size(bytes_per_s).text);
	return figure;
}

static void begin_line(const struct text_recording *recording, const struct event *event,
		       const struct span *ended)
{
	bool is_end = event->kind == EVENT_GC_END;
	char seconds[32];

	snprintf(seconds, sizeof(seconds), "%.*f", recording->shows_pages ? 6 : 3,
		 (double)(int64_t)(event->time_ns - recording->start_ns) / NS_PER_S);
	fprintf(recording->out, LINE, seconds,
		ended ? show_duration(event->time_ns - ended->begin_ns).text : "",
		event->has_heap ? show_size(event->heap_used).text : "",
		is_end && event->has_allocation ? show_rate(event->allocation_rate).text : "");
	if (!is_end)
		fprintf(recording->out, "  %s ", event_kind_name(event->kind));
}

static void write_phase(const struct event *event, FILE *out)
{
	const char *raw = event_is_collection(event) ? event->name : event->generation;
	autofree char *name = text_printable(raw ?: "-");
	autofree char *cause = text_printable(event->cause ?: "");

	fputs(name, out);
	if (*cause)
		fprintf(out, " (%s)", cause);
	if (!event_is_collection(event) && event->seqnum != UNKNOWN)
		fprintf(out, ", seqnum %" PRIu64, event->seqnum);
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

static void count_collection(struct text_recording *recording, const struct event *event)
{
	uint64_t since_ns = event->time_ns - MIN(event->time_ns, recording->last_end_ns);

	recording->collections++;
	if (!event->has_allocation)
		return;
	recording->last_end_ns = event->time_ns;
	if (event->allocated_bytes == UNKNOWN)
		return;
	recording->rated_ns += since_ns;
	recording->allocated_bytes += (double)event->allocated_bytes;
}

static void write_event(void *state, const struct event *event)
{
	struct text_recording *recording = state;
	const struct span *span =
		event_is_page(event) ? NULL : spans_take(&recording->spans, event);

	if (event->kind == EVENT_GC_END)
		count_collection(recording, event);
	else if (!recording->shows_pages)
		return;
	begin_line(recording, event, event_begins(event) ? NULL : span);
	if (event_is_page(event))
		write_page(event, recording->out);
	else
		write_phase(event, recording->out);
	fputc('\n', recording->out);
}

static void write_summary(void *state, const struct recording_summary *summary)
{
	struct text_recording *recording = state;
	FILE *out = recording->out;

	fprintf(out, "\n%s collection%s in %s", show_count(recording->collections).text,
		recording->collections == 1 ? "" : "s",
		show_duration(summary->time_ns - recording->start_ns).text);
	if (recording->rated_ns)
		fprintf(out, ", allocating %s",
			show_rate((uint64_t)MIN(recording->allocated_bytes * NS_PER_S /
							(double)recording->rated_ns,
						1e18))
				.text);
	if (summary->events_lost == UNKNOWN)
		fputs("; the trace is cut short.\n", out);
	else
		fprintf(out, "; %s event%s, %s lost%s.\n", show_count(summary->events).text,
			summary->events == 1 ? "" : "s", show_count(summary->events_lost).text,
			summary->jvm_exited ? "; the JVM has exited" : "");
	spans_free(&recording->spans);
	free(recording);
}

const struct recording_writer text_recording_writer = { write_header, write_event, write_summary };
