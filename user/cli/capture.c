#include <sys/ioctl.h>

#include "base/time.h"
#include "base/units.h"
#include "cli/message.h"
#include "cli/resources.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "scan/census.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)
#define DEFAULT_MAX_THREADS 4
#define MAX_THREADS 64

enum {
	OPTION_BY = OPTION_OWN,
	OPTION_TOP,
	OPTION_FOCUS,
	OPTION_TIMEOUT,
	OPTION_THREADS,
	OPTION_MAX_MEMORY
};

static const struct argp_option table[] = {
	{ .doc = "What to write:", .group = 1 },
	OPTION_ENTRY_OUTPUT("Write to FILE. Its suffix picks the format: .txt, .json, .lull "
			    "(gzipped JSON), .histo, .collapsed or .folded"),
	OPTION_ENTRY_FORMAT("text (default), json, histo (jcmd's table) or collapsed (for flame "
			    "graphs)"),
	{ "by", OPTION_BY, "VIEW", 0,
	  "class (default), package (default for collapsed), generation, region, age or "
	  "lock-state" },
	{ "top", OPTION_TOP, "N", 0, "Rows to show, or 'all' (default: one screen)" },
	{ "focus", OPTION_FOCUS, "REGEX", 0, "Only the classes whose names match" },
	{ .doc = "How to read the JVM:", .group = 2 },
	OPTION_ENTRY_PID,
	OPTION_ENTRY_CLOCK,
	{ "timeout", OPTION_TIMEOUT, "TIME", 0,
	  "Settle for what has been read by then (default: 60s)" },
	{ "threads", OPTION_THREADS, "N", 0, "Readers (default: one for each CPU, up to 4)" },
	{ "max-memory", OPTION_MAX_MEMORY, "SIZE", 0,
	  "Cap on lull's own memory (default: half of what its cgroup has left)" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Count every object in a JVM's heap, without pausing the JVM. Garbage that has not been "
	"collected yet is counted too.\v"
	"Examples:\n"
	"  lull capture 4242\n"
	"  lull capture 4242 --by generation\n"
	"  lull capture 4242 --focus '^com\\.example\\.' --top 50\n"
	"  lull capture 4242 -o heap.lull\n"
	"  lull capture 4242 --format json | jq '.classes[:3]'\n"
	"  lull capture 4242 --format collapsed | flamegraph.pl > heap.svg";

struct request {
	struct options options;
	struct census_options census;
	const struct view *view;
	size_t top;
	struct focus focus;
};

static int take_view(struct request *request, const char *name, struct error *err)
{
	struct choices choices = { 0 };

	request->view = view_named(name);
	if (request->view)
		return 0;
	for (const struct view *view = views; view->name; view++)
		choices_add(&choices, view->name);
	return fail(err, EINVAL, "there is no view '%s'; use --by with one of %s", name,
		    choices.text);
}

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;
	uint64_t count = TOP_ALL;

	switch (key) {
	case OPTION_BY:
		return take_view(request, value, err);
	case OPTION_TOP:
		if (strcmp(value, "all") != 0 && (!parse_count(value, &count) || !count))
			return fail(err, EINVAL,
				    "--top cannot be '%s'; give a number of rows, or 'all'", value);
		request->top = count;
		return 0;
	case OPTION_FOCUS:
		if (request->focus.pattern)
			return fail(err, EINVAL,
				    "--focus is given twice; join the patterns with |");
		return focus_init(&request->focus, value, err);
	case OPTION_TIMEOUT:
		return option_duration("--timeout", value, &request->census.limits.timeout_ns, err);
	case OPTION_THREADS:
		if (!parse_count(value, &count) || !count || count > MAX_THREADS)
			return fail(err, EINVAL,
				    "--threads cannot be '%s'; give a number from 1 to %d", value,
				    MAX_THREADS);
		request->census.limits.threads = count;
		return 0;
	default:
		return option_size("--max-memory", value, &request->census.limits.max_memory, err);
	}
}

static bool offers(const struct format *format)
{
	return format->write;
}

static int check_request(const struct request *request, struct error *err)
{
	const struct format *format = request->options.format;

	if (format->can_show && !format->can_show(request->view))
		return fail(err, EINVAL, "the %s format cannot show --by %s; use text or json",
			    format->name, request->view->name);
	if (request->focus.pattern && request->view->id == VIEW_REGION)
		return fail(err, EINVAL,
			    "--focus picks classes, which --by region does not tell apart; use one "
			    "of the two");
	if (request->top && !format->has_rows)
		message("warning: --top has no effect on %s, which holds every class",
			format->name);
	return 0;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "capture", table, "PID", help, offers, take };
	struct census_options *census = &request->census;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	request->view = request->view ?: &views[request->options.format->default_view];
	census->limits.clock = request->options.clock;
	census->limits.timeout_ns = census->limits.timeout_ns ?: DEFAULT_TIMEOUT_NS;
	census->limits.threads =
		census->limits.threads ?: MIN(resources_cpus(), DEFAULT_MAX_THREADS);
	census->limits.max_memory = census->limits.max_memory ?: resources_default_memory();
	census->ranges = request->view->needs_ranges;
	census->marks = request->view->needs_marks;
	return check_request(request, err);
}

/* 0 unless it is a terminal. */
static size_t terminal_columns(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col ?: 80;
}

/* Whoever is not looking at the text format's own last lines needs to hear of these too. */
static void warn_about(const struct report *report, const struct format *format)
{
	const struct capture *capture = report->capture;

	if (report->focus->pattern && !capture->classes.len)
		message("warning: no class matches '%s'", report->focus->pattern);
	if (format == &format_text && report->columns)
		return;
	if (!capture->quality.complete)
		message("warning: the capture is incomplete");
	vec_for_each(note, &capture->quality.notes)
		message("note: %s", *note);
}

static int check_interrupt(const struct session *session, struct error *err)
{
	if (*session->interrupted)
		return fail(err, EINTR, "interrupted; nothing was written");
	return 0;
}

static int write_report(struct session *session, const struct request *request,
			const struct capture *capture, struct error *err)
{
	struct output *output = &session->output;
	struct report report = { capture, &request->focus, request->view, request->top,
				 terminal_columns(output->fd) };

	/* A stream has nothing to clean up, and its reader may be slow. */
	if (output->in_place)
		signals_release();
	TRY(output_begin(output, request->options.gzip, err));
	request->options.format->write(&report, output->file);
	if (!output->in_place)
		TRY(check_interrupt(session, err));
	TRY(output_finish(output, err));
	warn_about(&report, request->options.format);
	return 0;
}

static enum status capture_and_write(struct request *request, struct error *err)
{
	autosession struct session session = SESSION_INIT;
	autocapture struct capture capture = { 0 };
	enum status status = session_open(&session, &request->options, err);
	int ret;

	if (status != STATUS_DONE)
		return status;
	request->census.limits.interrupted = session.interrupted;
	ret = census_take(&session.subject, &request->census, &capture, err);
	session_leave_jvm(&session);
	if (check_interrupt(&session, err) < 0 || ret < 0)
		return STATUS_FAILED;
	focus_apply(&request->focus, &capture);
	if (write_report(&session, request, &capture, err) < 0)
		return STATUS_FAILED;
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = { 0 };
	enum status status = STATUS_USAGE;

	if (parse(argc, argv, &request, err) == 0)
		status = capture_and_write(&request, err);
	focus_free(&request.focus);
	return status;
}

const struct command command_capture = { "capture", "Count the objects in the heap", run };
