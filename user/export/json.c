/* The whole model, whatever the view: a view only decides what the census collects. */
#include "model/json.h"

#include "export/json_diff.h"

static void write_capture(const struct report *report, FILE *out)
{
	capture_write_json(report->capture, out);
}

static void *write_header(const struct recording_header *header, FILE *out)
{
	recording_header_write_json(header, out);
	return out;
}

static void write_event(void *out, const struct event *event)
{
	event_write_json(event, out);
}

static void write_summary(void *out, const struct recording_summary *summary)
{
	recording_summary_write_json(summary, out);
}

static const struct recording_writer recording_writer = { write_header, write_event,
							  write_summary };

const struct format format_json = {
	.name = "json",
	.suffixes = { ".json", ".jsonl" },
	.write = write_capture,
	.write_diff = json_write_diff,
	.recording = &recording_writer,
};
