#include <libgen.h>

#include "base/time.h"
#include "base/units.h"
#include "capture/take.h"
#include "cli/limits.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/session.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)

enum { OPTION_SAMPLE = OPTION_AFTER_LIMITS, OPTION_LIVE, OPTION_VALUES, OPTION_SPOOL };

static const struct argp_option table[] = {
	{ .doc = "What to write:", .group = 1 },
	OPTION_ENTRY_OUTPUT(HELP_CAPTURE_SUFFIXES),
	OPTION_ENTRIES_FORMAT(HELP_CAPTURE_FORMATS),
	OPTION_ENTRY_BY(HELP_CAPTURE_VIEWS),
	OPTION_ENTRY_TOP,
	OPTION_ENTRY_FOCUS,
	{ .doc = "How to read the JVM:", .group = 2 },
	OPTION_ENTRIES_JVM,
	{ "live", OPTION_LIVE, NULL, 0, "Only reachable objects, and the fields that own them" },
	{ "values", OPTION_VALUES, NULL, 0,
	  "--live, with short strings and numbers from the heap that tell the owners apart" },
	{ "sample", OPTION_SAMPLE, "PERCENT", 0,
	  "Read that share of the heap at random, and estimate with 95% intervals" },
	OPTION_ENTRIES_LIMITS("60s"),
	{ "spool", OPTION_SPOOL, "DIR", 0,
	  "Where --live keeps what passes --max-memory (default: beside the output, or /var/tmp)" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Count every object in a JVM's heap, without pausing the JVM. Garbage that has not been "
	"collected yet is counted too, unless you add --live.\v"
	"Examples:\n"
	"  lull capture 4242\n"
	"  lull capture 4242 --live\n"
	"  lull capture 4242 --live --focus Order\n"
	"  lull capture 4242 --by thread --values\n"
	"  lull capture 4242 --by waste\n"
	"  lull capture shop.jar --by generation\n"
	"  lull capture 4242 --sample 1\n"
	"  lull capture --container 3f2a9c1b\n"
	"  lull capture 4242 --focus '^com\\.example\\.' --top 50\n"
	"  lull capture 4242 -o heap.lull\n"
	"  lull capture 4242 --format json | jq '.classes[:3]'\n"
	"  lull capture 4242 --live --format collapsed | flamegraph.pl > heap.svg";

struct request {
	struct options options;
	struct capture_options take;
	struct presentation presentation;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;

	switch (key) {
	case OPTION_BY:
	case OPTION_TOP:
	case OPTION_FOCUS:
		return present_take(key, value, &request->presentation, err);
	case OPTION_VALUES:
		request->take.values = true;
		/* fall through */
	case OPTION_LIVE:
		request->take.live = true;
		return 0;
	case OPTION_SPOOL:
		request->take.spool_directory = value;
		return 0;
	case OPTION_SAMPLE:
		if (!parse_percent(value, &request->take.sample_percent))
			return fail(
				err, EINVAL,
				"--sample cannot be '%s'; give a percentage above 0 and up to 100, "
				"such as 1 or 0.5",
				value);
		return 0;
	default:
		return limits_take(key, value, &request->take.limits, err);
	}
}

static bool offers(const struct format *format)
{
	return format->write;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "capture", table, "[JVM]", help, offers, take };
	struct capture_options *wanted = &request->take;
	const struct view *view;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	view = request->presentation.view;
	limits_settle(&wanted->limits, &request->options, DEFAULT_TIMEOUT_NS);
	wanted->ranges = view && view->needs_ranges;
	wanted->marks = view && view->needs_marks;
	wanted->live |= view && view->needs_paths;
	wanted->waste = view == &views[VIEW_WASTE];
	wanted->loaders = wanted->live || view == &views[VIEW_LOADER];
	if (view && view->needs_allocations)
		return fail(err, EINVAL,
			    "a capture cannot tell where objects were made; use 'lull alloc --live "
			    "--by %s'",
			    view->name);
	if (wanted->sample_percent > 0 && (wanted->ranges || wanted->marks))
		return fail(err, EINVAL, "a sample cannot show --by %s; leave out --sample",
			    view->name);
	if (wanted->live && wanted->sample_percent > 0)
		return fail(err, EINVAL,
			    "a sample cannot tell what is reachable; use --live or --sample");
	if (wanted->live && (wanted->ranges || wanted->marks))
		return fail(err, EINVAL, "--live cannot show --by %s; leave out one of the two",
			    view->name);
	return present_check(&request->presentation, request->options.format, err);
}

static int check_interrupt(const struct session *session, struct error *err)
{
	if (*session->interrupted)
		return fail(err, EINTR, "interrupted; nothing was written");
	return 0;
}

static enum status capture_and_write(struct request *request, struct error *err)
{
	autosession struct session session = SESSION_INIT;
	autocapture struct capture capture = { 0 };
	enum status status = session_open(&session, &request->options, err);
	autofree char *path = xstrdup(request->options.path ?: "");
	int ret;

	if (status != STATUS_DONE)
		return status;
	request->take.limits.interrupted = session.interrupted;
	request->take.preferred_directory = session.output.in_place ? NULL : dirname(path);
	ret = capture_take(&session.jvm, &request->take, &capture, err);
	progress_end();
	if (ret == 0 && request->presentation.view == &views[VIEW_LOADER] && !capture.loaders.len)
		ret = fail(err, E_CHANGED,
			   "the class loaders of pid %d could not be listed; try again, or leave "
			   "out --by loader",
			   capture.jvm.pid);
	session_leave_jvm(&session);
	if (check_interrupt(&session, err) < 0 || ret < 0)
		return STATUS_FAILED;
	/* A capture that fell back to a census lacks what such a view shows. */
	if (request->take.live && !capture_has_scope(&capture, "reachable") &&
	    request->presentation.view && request->presentation.view->needs_paths)
		request->presentation.view = NULL;
	if (request->take.waste && !capture.waste.is_present)
		request->presentation.view = NULL;
	if (present_capture(&request->presentation, &request->options, &capture, &session.output,
			    session.interrupted, err) < 0)
		return STATUS_FAILED;
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = { .take.progress = progress_show };
	enum status status = STATUS_USAGE;

	if (parse(argc, argv, &request, err) == 0)
		status = capture_and_write(&request, err);
	focus_free(&request.presentation.focus);
	return status;
}

const struct command command_capture = { "capture", "Count the objects in the heap", run };
