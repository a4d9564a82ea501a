#include "alloc/alloc.h"

#include "base/units.h"
#include "cli/limits.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "cli/signals.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_S)
#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)
#define DEFAULT_BUDGET_PERCENT 1

enum { OPTION_LIVE = OPTION_AFTER_LIMITS, OPTION_BUDGET };

static const struct argp_option table[] = {
	{ .doc = "What to write:", .group = 1 },
	OPTION_ENTRY_OUTPUT(HELP_CAPTURE_SUFFIXES),
	OPTION_ENTRIES_FORMAT(HELP_CAPTURE_FORMATS),
	OPTION_ENTRY_BY("site, stack, class, package, thread or owner (default: site, or stack in "
			"a flame graph)"),
	OPTION_ENTRY_TOP,
	{ "focus", OPTION_FOCUS, "REGEX", 0,
	  "Only the stacks whose class, or one of whose methods, matches" },
	{ .doc = "How to sample:", .group = 2 },
	OPTION_ENTRIES_JVM,
	{ "duration", 'd', "TIME", 0, "Stop after TIME, such as 500ms or 5m (default: 10s)" },
	{ "live", OPTION_LIVE, NULL, 0,
	  "Follow the objects, and show those that survive. Adds up to 1 ms to each pause" },
	{ "budget", OPTION_BUDGET, "PERCENT", 0,
	  "The share of the JVM's CPU time that the probes may take (default: 1)" },
	{ .doc = "For the trace with which --by owner ends:", .group = 3 },
	OPTION_ENTRIES_LIMITS("60s"),
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] = "Show which lines allocate, by sampling with no agent. With --live, "
			   "show which lines made the objects that "
			   "survive; with --by owner, also which fields keep those. Ctrl-C ends "
			   "the sampling early, with a result.\v"
			   "Examples:\n"
			   "  lull alloc 4242\n"
			   "  lull alloc 4242 -d 1m -o alloc.html\n"
			   "  lull alloc 4242 -d 5m --live\n"
			   "  lull alloc 4242 -d 5m --live --by owner\n"
			   "  lull alloc 4242 --format collapsed | flamegraph.pl > alloc.svg";

struct request {
	struct options options;
	struct alloc_options take;
	struct presentation presentation;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;
	struct sampling_options *sampling = &request->take.sampling;

	switch (key) {
	case OPTION_BY:
	case OPTION_TOP:
	case OPTION_FOCUS:
		return present_take(key, value, &request->presentation, err);
	case 'd':
		return option_duration("--duration", value, &sampling->duration_ns, err);
	case OPTION_LIVE:
		sampling->follows = true;
		return 0;
	case OPTION_BUDGET:
		if (!parse_percent(value, &sampling->budget_percent))
			return fail(err, EINVAL,
				    "--budget cannot be '%s'; give a percentage above 0 and up to "
				    "100, such as 1 or 0.5",
				    value);
		return 0;
	default:
		return limits_take(key, value, &request->take.graph.limits, err);
	}
}

static bool offers(const struct format *format)
{
	return format->write;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "alloc", table, "[JVM]", help, offers, take };
	const struct view *view;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	view = request->presentation.view;
	limits_settle(&request->take.graph.limits, &request->options, DEFAULT_TIMEOUT_NS);
	request->take.finds_owners = view == &views[VIEW_OWNER];
	request->take.sampling.follows |= request->take.finds_owners;
	if (view && !view->needs_allocations && view->id != VIEW_CLASS &&
	    view->id != VIEW_PACKAGE && view->id != VIEW_THREAD && view->id != VIEW_OWNER)
		return fail(err, EINVAL,
			    "alloc cannot show --by %s; use site, stack, class, package, thread or "
			    "owner",
			    view->name);
	return present_check(&request->presentation, request->options.format, err);
}

static void show_sampling(uint64_t elapsed_ns, uint64_t bytes, uint64_t samples)
{
	static uint64_t next_ns;

	if (elapsed_ns < next_ns)
		return;
	next_ns = elapsed_ns + METER_EVERY_NS;
	progress_say("Sampling for %s: %s in %s samples. Ctrl-C ends it.",
		     show_duration(elapsed_ns).text, show_size(bytes).text,
		     show_count(samples).text);
}

static enum status sample_and_write(struct request *request, struct error *err)
{
	autosession struct session session = SESSION_INIT;
	autocapture struct capture capture = { 0 };
	enum status status = session_open(&session, &request->options, err);
	int ret;

	if (status != STATUS_DONE)
		return status;
	request->take.sampling.interrupted = request->take.graph.limits.interrupted =
		session.interrupted;
	ret = alloc_take(&session.jvm, &request->take, &capture, err);
	progress_end();
	session_leave_jvm(&session);
	if (ret < 0)
		return STATUS_FAILED;
	if (request->take.finds_owners && !capture.retained.len)
		request->presentation.view = NULL;
	if (present_capture(&request->presentation, &request->options, &capture, &session.output,
			    session.interrupted, err) < 0)
		return STATUS_FAILED;
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = {
		.take = { { DEFAULT_DURATION_NS, DEFAULT_BUDGET_PERCENT,
			    .progress = show_sampling },
			  .graph = { .live = true, .loaders = true, .progress = progress_show },
			  .after_sampling = signals_start_over }
	};
	enum status status = STATUS_USAGE;

	if (parse(argc, argv, &request, err) == 0)
		status = sample_and_write(&request, err);
	focus_free(&request.presentation.focus);
	return status;
}

const struct command command_alloc = { "alloc",
				       "Show which lines allocate, and which made what survives",
				       run };
