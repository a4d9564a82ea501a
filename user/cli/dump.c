#include <libgen.h>

#include "base/time.h"
#include "base/units.h"
#include "cli/dump_room.h"
#include "cli/limits.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "hprof/hprof.h"

#define DEFAULT_TIMEOUT_NS (600 * NS_PER_S)

enum { OPTION_REDACT = OPTION_AFTER_LIMITS, OPTION_GZIP, OPTION_SPOOL };

static const struct argp_option table[] = {
	{ .doc = "What to write:", .group = 1 },
	OPTION_ENTRY_OUTPUT("The dump: a .hprof or .hprof.gz file, or - for standard output"),
	{ "gzip", OPTION_GZIP, NULL, 0, "Compress, whatever the file's name" },
	{ "redact", OPTION_REDACT, NULL, 0, "Write zeroes for all primitive fields and arrays" },
	{ "spool", OPTION_SPOOL, "DIR", 0,
	  "Where to keep a copy of the heap meanwhile (default: beside the dump, or /var/tmp)" },
	{ .doc = "How to read the JVM:", .group = 2 },
	OPTION_ENTRIES_JVM,
	OPTION_ENTRY_JDK,
	OPTION_ENTRIES_LIMITS("10m; none for a core"),
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] = "Write a heap dump for Eclipse MAT, VisualVM or IntelliJ, of a core "
			   "file, or of a JVM without "
			   "pausing it. The field values of a running JVM are not of one instant. "
			   "Garbage is included.\v"
			   "Examples:\n"
			   "  lull dump 4242 -o heap.hprof\n"
			   "  lull dump 4242 --redact -o heap.hprof.gz\n"
			   "  lull dump core.4242 -o heap.hprof\n"
			   "  ssh host sudo lull dump 4242 --gzip -o - > heap.hprof.gz";

struct request {
	struct options options;
	struct scan_limits limits;
	struct hprof_options hprof;
	const char *spool_directory;
	bool redacts;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;

	if (key == OPTION_REDACT)
		request->redacts = true;
	else if (key == OPTION_GZIP)
		request->hprof.gzip = true;
	else if (key == OPTION_SPOOL)
		request->spool_directory = value;
	else
		return limits_take(key, value, &request->limits, err);
	return 0;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "dump", table, "[JVM | CORE] -o FILE", help,
					      NULL,   take,  .takes_core = true };
	const char *path;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	limits_settle(&request->limits, &request->options,
		      request->options.core ? UNKNOWN : DEFAULT_TIMEOUT_NS);
	request->hprof.gzip |= request->options.gzip;
	path = request->options.path;
	if (!path)
		return fail(err, EINVAL,
			    "dump needs a place to write; add -o heap.hprof, or -o - for standard "
			    "output");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		return fail(
			err, EINVAL,
			"a dump is not for a terminal; redirect it, and leave out the -t of ssh "
			"or kubectl");
	if (file_type_of(path).format)
		return fail(err, EINVAL,
			    "dump writes only HPROF; name the file .hprof, or use 'lull capture'");
	return 0;
}

/* Words the failures that the snapshot and its writer leave to their caller. */
static enum status failed(const struct session *session, const struct dump_places *places,
			  const struct snapshot *snapshot, int code, struct error *err)
{
	const struct output *output = &session->output;

	progress_end();
	if (*session->interrupted)
		error_set(err, "interrupted; %s",
			  output->file && output->in_place ? "the dump is cut short" :
							     "nothing was written");
	else if (snapshot->spool.error)
		spool_file_failed(&places->spool, snapshot->spool.error, err);
	else if (output->file && code == -ENOMEM)
		error_set(err, "out of memory");
	return STATUS_FAILED;
}

static void summarize(const struct request *request, const char *name,
		      const struct snapshot *snapshot, const struct capture *capture,
		      const struct hprof_totals *totals, uint64_t began_ns)
{
	message("wrote %s%s dump of %s to %s in %s: %s objects, %s classes, %s roots (%s%s)",
		capture->quality.complete ? "a" : "an INCOMPLETE",
		request->redacts ? " redacted" : "", show_size(totals->bytes_written).text, name,
		show_duration(time_now_ns() - began_ns).text, show_count(totals->objects).text,
		show_count(totals->classes).text, show_count(totals->roots).text,
		capture->quality.clock ?: "from a core", capture->quality.clock ? " clock" : "");
	if (!capture->quality.clock && totals->unresolved)
		message("references that could not be resolved and are null: %s",
			show_count(totals->unresolved).text);
	if (capture->quality.clock)
		message("the JVM ran on, so field values are not of one instant; collections "
			"meanwhile: "
			"%s; "
			"references that could not be resolved and are null: %s",
			show_count(capture->quality.collections_during).text,
			show_count(totals->unresolved).text);
	if (snapshot->has_replacements)
		message("objects that were made meanwhile are there beside those that they "
			"replaced, "
			"so a cache that evicts may look larger than it is");
	if (snapshot->moved.len)
		message("%s live objects changed hands meanwhile and have no holder; lull.Moved "
			"holds them",
			show_count(snapshot->moved.len).text);
	if (capture->quality.approximate)
		message("warning: the dump is approximate");
	if (totals->cut_arrays)
		message("note: %s arrays are cut to the 4 GB that HPROF allows.",
			show_count(totals->cut_arrays).text);
	vec_for_each(note, &capture->quality.notes)
		message("note: %s", note->text);
}

static enum status dump_and_write(const struct request *request, struct session *session,
				  struct dump_places *places, struct error *err)
{
	const struct snapshot_options options = { request->limits,
						  places->spool.fd,
						  hprof_memory_bytes(request->hprof.threads),
						  dump_check_room,
						  places,
						  progress_show,
						  .process = session->jvm.process,
						  .redacts = request->redacts };
	autosnapshot struct snapshot snapshot = { 0 };
	autocapture struct capture capture = { 0 };
	struct output *output = &session->output;
	uint64_t began_ns = time_now_ns();
	struct hprof_totals totals = { 0 };
	int ret = snapshot_take(session->jvm.gc, &options, &snapshot, &capture, err);

	session_leave_jvm(session);
	if (ret < 0 || *session->interrupted || (ret = output_begin(output, false, err)) < 0)
		return failed(session, places, &snapshot, ret, err);
	ret = hprof_write(&snapshot, &request->hprof, output->fd, &totals);
	output->write_errno = totals.write_errno;
	progress_end();
	/* After a failed write this only words the failure. */
	if (ret < 0 && !output->write_errno)
		return failed(session, places, &snapshot, ret, err);
	if (output_finish(output, err) < 0)
		return STATUS_FAILED;
	summarize(request, output->name, &snapshot, &capture, &totals, began_ns);
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static enum status open_and_dump(struct request *request, struct error *err)
{
	autosession struct session session = { OUTPUT_INIT,
					       .spool_directory = request->spool_directory };
	autofree char *path = xstrdup(request->options.path);
	enum status status = session_open(&session, &request->options, err);
	struct dump_places places = { &session.output,
				      session.output.in_place ? NULL : dirname(path),
				      request->hprof.gzip };

	if (status != STATUS_DONE)
		return status;
	signal(SIGPIPE, SIG_IGN);
	request->hprof.own_file = session.output.unsynced = !session.output.in_place;
	request->hprof.interrupted = request->limits.interrupted = session.interrupted;
	request->hprof.threads = request->limits.threads;
	if (spool_file_open(&places.spool, request->spool_directory, places.directory, err) < 0)
		return STATUS_FAILED;
	status = dump_and_write(request, &session, &places, err);
	close(places.spool.fd);
	return status;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = { .hprof.progress = progress_show };

	return parse(argc, argv, &request, err) < 0 ? STATUS_USAGE : open_and_dump(&request, err);
}

const struct command command_dump = { "dump", "Write an HPROF heap dump", run };
