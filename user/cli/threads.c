#include "base/time.h"
#include "cli/limits.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/session.h"
#include "export/thread_dump.h"
#include "model/json_threads.h"
#include "process/thread_dump.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)

enum { OPTION_GROUP = OPTION_AFTER_LIMITS };

static const struct argp_option table[] = {
	OPTION_ENTRIES_JVM,
	OPTION_ENTRY_JDK,
	OPTION_ENTRY_OUTPUT(
		"Write to FILE. Its suffix picks the format: .txt, .json or .collapsed"),
	OPTION_ENTRIES_FORMAT("text (default; as jstack), json, or collapsed (for flame graphs)"),
	{ "group", OPTION_GROUP, NULL, 0,
	  "In text, show each stack once, with the threads that have it" },
	OPTION_ENTRY_CLOCK,
	{ "timeout", OPTION_TIMEOUT, "TIME", 0,
	  "Give up if collections leave no gap by then (default: 60s)" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] = "Show every thread's state, Java stack and locks, without a safepoint. "
			   "Each stack is of one moment, but no two are of the same.\v"
			   "Examples:\n"
			   "  lull threads 4242\n"
			   "  lull threads 4242 --group\n"
			   "  lull threads 4242 --format collapsed | flamegraph.pl > threads.svg";

struct request {
	struct options options;
	struct scan_limits limits;
	bool groups;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;

	request->groups |= key == OPTION_GROUP;
	return key == OPTION_GROUP ? 0 : limits_take(key, value, &request->limits, err);
}

static bool offers(const struct format *format)
{
	return offers_text_and_json(format) || format == &format_collapsed;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "threads", table, "[JVM | CORE]",	   help,
					      offers,	 take,	.takes_core = true };

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	limits_settle(&request->limits, &request->options, DEFAULT_TIMEOUT_NS);
	if (request->groups && request->options.format != &format_text)
		return fail(err, EINVAL,
			    "--group is only for text; leave it out, or leave out the format");
	return 0;
}

static void write_dump(const struct request *request, const struct thread_dump *dump, FILE *out)
{
	if (request->options.format == &format_json)
		thread_dump_write_json(dump, out);
	else if (request->options.format == &format_collapsed)
		thread_dump_write_collapsed(dump, out);
	else
		(request->groups ? thread_dump_write_groups : thread_dump_write_text)(dump, out);
}

static enum status run(int argc, char **argv, struct error *err)
{
	__attribute__((cleanup(thread_dump_free))) struct thread_dump dump = { 0 };
	autosession struct session session = SESSION_INIT;
	struct request request = { 0 };
	enum status status;
	int ret;

	if (parse(argc, argv, &request, err) < 0)
		return STATUS_USAGE;
	status = session_open(&session, &request.options, err);
	if (status != STATUS_DONE)
		return status;
	request.limits.interrupted = session.interrupted;
	ret = thread_dump_take(&session.jvm, &request.limits, &dump, err);
	session_leave_jvm(&session);
	if (ret < 0 || present_begin(&session.output, &request.options, err) < 0)
		return STATUS_FAILED;
	write_dump(&request, &dump, session.output.file);
	if (present_finish(&session.output, session.interrupted, err) < 0)
		return STATUS_FAILED;
	vec_for_each(note, &dump.notes)
		message("note: %s", note->text);
	return STATUS_DONE;
}

const struct command command_threads = { "threads", "Show every thread's Java stack", run };
