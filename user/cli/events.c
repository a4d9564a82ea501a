#include "process/events.h"

#include "base/time.h"
#include "base/units.h"
#include "cli/message.h"
#include "cli/session.h"

/* A signal that comes just before a wait does not end it, so no wait is long. */
#define MAX_WAIT_MS 200

enum { OPTION_PAGES = OPTION_OWN };

static const struct argp_option table[] = {
	OPTION_ENTRIES_JVM,
	OPTION_ENTRY_OUTPUT("Write to FILE. Its suffix picks the format: .txt, .jsonl, .lull "
			    "(gzipped JSON), .html, .trace.json or .collapsed"),
	OPTION_ENTRIES_FORMAT(
		"text (default), json (one object a line), html, chrome (for Perfetto) "
		"or collapsed (time by phase)"),
	OPTION_ENTRY_CLOCK,
	{ "duration", 'd', "TIME", 0, "Stop after TIME, such as 500ms, 10s, 5m or 2h" },
	{ "pages", OPTION_PAGES, NULL, 0,
	  "In text, show phases and pages too, as other formats do" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Trace a JVM's collections, their phases and the pages that they move or free, until "
	"--duration has passed, Ctrl-C, or the JVM's exit.\v"
	"Examples:\n"
	"  lull events 4242\n"
	"  lull events 4242 -d 5m -o gc.lull\n"
	"  lull events 4242 --format json | jq 'select(.event == \"gc_end\")'";

struct recording {
	struct events events;
	const struct recording_writer *writer;
	void *state;
	struct recording_summary summary;
	uint64_t duration_ns; /* or 0 */
	bool shows_pages;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct recording *recording = own;

	if (key != OPTION_PAGES)
		return option_duration("--duration", value, &recording->duration_ns, err);
	recording->shows_pages = true;
	return 0;
}

static bool offers(const struct format *format)
{
	return format->recording;
}

static void on_event(const struct event *event, void *context)
{
	struct recording *recording = context;

	recording->writer->event(recording->state, event);
	recording->summary.events++;
}

/* The header tells its reader that the probes are in place. */
static int begin(struct session *session, const struct options *options,
		 struct recording *recording, struct error *err)
{
	struct recording_header header = { time_now_ns(), time_read_ns(CLOCK_REALTIME) };

	recording->events = (struct events){ session->jvm.gc, on_event, recording };
	TRY(events_start(&recording->events, options->clock, err));
	TRY(output_begin(&session->output, options->gzip, err));
	jvm_describe(&session->jvm, &header.jvm);
	header.clock = events_clock(&recording->events);
	header.has_all_pauses = events_have_all_pauses(&recording->events);
	header.shows_pages = recording->shows_pages;
	for (enum caveat which = 0; which < NR_CAVEATS; which++) {
		autofree char *caveat = jvm_caveat(session->jvm.gc, which);

		if (caveat)
			message("note: %s", caveat);
	}
	recording->writer = options->format->recording;
	recording->state = recording->writer->begin(&header, session->output.file);
	jvm_info_free(&header.jvm);
	return 0;
}

static int follow(struct session *session, struct recording *recording, struct error *err)
{
	uint64_t deadline_ns =
		recording->duration_ns ? time_now_ns() + recording->duration_ns : UNKNOWN;
	uint64_t left_ms;

	/* The last round does not wait: it takes what is still queued. */
	do {
		uint64_t now_ns;

		TRY(output_publish(&session->output, err));
		now_ns = time_now_ns();
		left_ms = *session->interrupted || now_ns >= deadline_ns ?
				  0 :
				  1 + (deadline_ns - now_ns) / NS_PER_MS;
		recording->summary.jvm_exited =
			!events_poll(&recording->events, (int)MIN(left_ms, MAX_WAIT_MS));
	} while (left_ms && !recording->summary.jvm_exited);
	return 0;
}

static enum status run(int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = { "events", table, "[JVM]", help, offers, take };
	autosession struct session session = SESSION_INIT;
	struct options options = { 0 };
	struct recording recording = { 0 };
	enum status status;
	int ret;

	if (options_parse(&syntax, argc, argv, &options, &recording, err) < 0)
		return STATUS_USAGE;
	status = session_open(&session, &options, err);
	if (status != STATUS_DONE)
		return status;
	if (begin(&session, &options, &recording, err) < 0)
		return STATUS_FAILED;
	ret = follow(&session, &recording, err);
	recording.summary.time_ns = time_now_ns();
	recording.summary.events_lost = events_lost(&recording.events);
	session_leave_jvm(&session);
	recording.writer->end(recording.state, &recording.summary);
	if (output_finish(&session.output, err) < 0 || ret < 0)
		return STATUS_FAILED;
	if (!recording.summary.events_lost)
		return STATUS_DONE;
	message("warning: %s events came faster than they were written, and are lost; write to a "
		"file with -o, or to a faster reader",
		show_count(recording.summary.events_lost).text);
	return STATUS_INCOMPLETE;
}

const struct command command_events = { "events", "Trace the collector's phases and pages", run };
