#include "snapshot/snapshot.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/time.h"
#include "base/units.h"
#include "cli/limits.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/resources.h"
#include "cli/session.h"

#define DEFAULT_TIMEOUT_NS (600 * NS_PER_S)
#define SPOOL_CURE "name a directory on a disk with --spool"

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
	OPTION_ENTRIES_LIMITS("10m"),
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Write a heap dump for Eclipse MAT, VisualVM or IntelliJ, without pausing the JVM. Its "
	"field values are not of one instant, and garbage is included.\v"
	"Examples:\n"
	"  lull dump 4242 -o heap.hprof\n"
	"  lull dump 4242 --redact -o heap.hprof.gz\n"
	"  ssh host sudo lull dump 4242 --gzip -o - > heap.hprof.gz";

struct request {
	struct options options;
	struct dump_options dump;
	const char *spool_directory;
	char *directory; /* of the dump, unless it is written in place */
	const struct output *output;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;

	if (key == OPTION_REDACT)
		request->dump.redact = true;
	else if (key == OPTION_GZIP)
		request->dump.gzip = true;
	else if (key == OPTION_SPOOL)
		request->spool_directory = value;
	else
		return limits_take(key, value, &request->dump.limits, err);
	return 0;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "dump", table, "[JVM] -o FILE", help, NULL, take };
	const char *path;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	limits_settle(&request->dump.limits, &request->options, DEFAULT_TIMEOUT_NS);
	request->dump.gzip |= request->options.gzip;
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

static bool takes_memory(const struct statfs *system)
{
	return system->f_type == TMPFS_MAGIC || system->f_type == RAMFS_MAGIC;
}

static bool is_in_memory(const char *directory)
{
	struct statfs system;

	return !statfs(directory, &system) && takes_memory(&system);
}

/* It has no name by the time that it holds anything, so nothing is left however lull ends. */
static int create_spool(const char *directory)
{
	autofree char *name = xasprintf("%s/.lull-XXXXXX", directory);
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd >= 0)
		unlink(name);
	return fd;
}

static int open_spool(struct request *request, struct error *err)
{
	const char *defaults[] = { request->directory, "/var/tmp", "/tmp" };
	int fd = -1;

	if (request->spool_directory) {
		fd = *request->spool_directory ? create_spool(request->spool_directory) :
						 (errno = ENOENT, -1);
		return fd >= 0 ? fd :
				 fail(err, errno, "cannot spool to '%s': %m; " SPOOL_CURE,
				      request->spool_directory);
	}
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(defaults); i++)
		if (defaults[i] && !is_in_memory(defaults[i]))
			fd = create_spool(request->spool_directory = defaults[i]);
	return fd >= 0 ? fd :
			 fail(err, ENOENT,
			      "found no disk to spool to, and a tmpfs would take memory from the "
			      "JVM; " SPOOL_CURE);
}

static uint64_t free_bytes(const struct statfs *system)
{
	return system->f_blocks ? system->f_bavail * system->f_bsize : UNKNOWN;
}

/* The spool shrinks as the dump grows, so on one disk there need be room only for the larger. */
static int has_room(void *context, uint64_t spool_bytes, uint64_t dump_bytes, struct error *err)
{
	const struct request *request = context;
	struct statfs system;
	struct stat file;
	int ret = -1;

	if (request->directory)
		ret = statfs(request->directory, &system);
	else if (!fstat(request->output->fd, &file) && S_ISREG(file.st_mode))
		ret = fstatfs(request->output->fd, &system);
	if (!ret && !request->dump.gzip && free_bytes(&system) < dump_bytes)
		return fail(err, ENOSPC,
			    "the dump needs about %s, and %s has room for %s; free some space, add "
			    "--gzip, or choose another place with -o",
			    show_size(dump_bytes).text, request->output->name,
			    show_size(free_bytes(&system)).text);
	if (!ret && takes_memory(&system) && dump_bytes > resources_default_memory())
		return fail(err, ENOSPC,
			    "%s is on a tmpfs, and lull's cgroup cannot spare %s of memory for it; "
			    "write to a disk, or to standard output",
			    request->output->name, show_size(dump_bytes).text);
	if (!fstatfs(request->dump.spool, &system) && free_bytes(&system) < spool_bytes)
		return fail(err, ENOSPC,
			    "the spool needs %s, and %s has room for %s; free some space, "
			    "or " SPOOL_CURE,
			    show_size(spool_bytes).text, request->spool_directory,
			    show_size(free_bytes(&system)).text);
	return 0;
}

/* Words the failures that the dump leaves to its caller. */
static enum status failed(const struct request *request, const struct dump *dump, int code,
			  struct error *err)
{
	const struct output *output = request->output;

	progress_end();
	if (*request->dump.limits.interrupted)
		error_set(err, "interrupted; %s",
			  output->file && output->in_place ? "the dump is cut short" :
							     "nothing was written");
	else if (dump_spool_errno(dump))
		error_set(err, "cannot spool to '%s': %s; " SPOOL_CURE, request->spool_directory,
			  strerror(dump_spool_errno(dump)));
	else if (output->file && code == -ENOMEM)
		error_set(err, "out of memory");
	return STATUS_FAILED;
}

static void summarize(const struct request *request, const struct capture *capture,
		      const struct dump_totals *totals, uint64_t began_ns)
{
	message("wrote %s%s dump of %s to %s in %s: %s objects, %s classes, %s roots",
		capture->quality.complete ? "a" : "an INCOMPLETE",
		request->dump.redact ? " redacted" : "", show_size(totals->bytes_written).text,
		request->output->name, show_duration(time_now_ns() - began_ns).text,
		show_count(totals->objects).text, show_count(totals->classes).text,
		show_count(totals->roots).text);
	message("the JVM ran on, so field values are not of one instant; collections meanwhile: "
		"%s; "
		"references that could not be resolved and are null: %s",
		show_count(capture->quality.collections_during).text,
		show_count(totals->unresolved).text);
	if (totals->cut_arrays)
		message("note: %s arrays are cut to the 4 GB that HPROF allows.",
			show_count(totals->cut_arrays).text);
	vec_for_each(note, &capture->quality.notes)
		message("note: %s", *note);
}

static enum status dump_and_write(struct request *request, struct session *session,
				  struct dump **dump, struct error *err)
{
	autocapture struct capture capture = { 0 };
	struct output *output = &session->output;
	uint64_t began_ns = time_now_ns();
	struct dump_totals totals = { 0 };
	int ret = dump_take(&session->jvm, &request->dump, dump, &capture, err);

	session_leave_jvm(session);
	if (ret < 0 || *session->interrupted || (ret = output_begin(output, false, err)) < 0)
		return failed(request, *dump, ret, err);
	ret = dump_write(*dump, output->fd, &totals);
	output->write_errno = totals.write_errno;
	progress_end();
	/* After a failed write this only words the failure. */
	if (ret < 0 && !output->write_errno)
		return failed(request, *dump, ret, err);
	if (output_finish(output, err) < 0)
		return STATUS_FAILED;
	summarize(request, &capture, &totals, began_ns);
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static enum status open_and_dump(struct request *request, struct error *err)
{
	autosession struct session session = SESSION_INIT;
	autofree char *path = xstrdup(request->options.path);
	enum status status = session_open(&session, &request->options, err);
	struct dump *dump = NULL;
	autoclose int spool = -1;

	if (status != STATUS_DONE)
		return status;
	signal(SIGPIPE, SIG_IGN);
	request->output = &session.output;
	request->directory = session.output.in_place ? NULL : dirname(path);
	request->dump.own_file = session.output.unsynced = !session.output.in_place;
	request->dump.limits.interrupted = session.interrupted;
	request->dump.spool = spool = open_spool(request, err);
	status = spool < 0 ? STATUS_FAILED : dump_and_write(request, &session, &dump, err);
	dump_free(dump);
	request->output = NULL;
	return status;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = {
		.dump = { .has_room = has_room, .context = &request, .progress = progress_show }
	};

	return parse(argc, argv, &request, err) < 0 ? STATUS_USAGE : open_and_dump(&request, err);
}

const struct command command_dump = { "dump", "Write an HPROF heap dump", run };
