#include <sys/stat.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/report_store.h"
#include "cli/signals.h"
#include "model/load.h"

static const struct argp_option table[] = {
	OPTION_ENTRY_OUTPUT(HELP_CAPTURE_SUFFIXES),
	OPTION_ENTRY_FORMAT(HELP_CAPTURE_FORMATS
			    "; for events text, json, chrome, collapsed or html"),
	OPTION_ENTRY_BY(HELP_CAPTURE_VIEWS),
	OPTION_ENTRY_TOP,
	OPTION_ENTRY_FOCUS,
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Show a saved capture, a saved trace of events, or a histogram from jcmd or jmap. FILE may "
	"be gzipped, or - for standard input. A directory is a store of 'lull watch': its "
	"latest runs are shown, as many as --top says. It needs no root and no JVM.\v"
	"Examples:\n"
	"  lull report heap.lull\n"
	"  lull report heap.lull -o heap.html\n"
	"  lull report heap.lull --by package -o heap.pb.gz\n"
	"  lull report gc.lull --format chrome -o gc.trace.json\n"
	"  lull report /var/lib/lull -o history.html\n"
	"  jcmd 4242 GC.class_histogram | lull report --by package";

struct job {
	struct options options;
	struct presentation presentation;
	struct input input;
	struct output output;
	const volatile sig_atomic_t *interrupted;
};

static bool offers(const struct format *format)
{
	return format->write || format->trace;
}

static enum status report_capture(struct job *job, struct error *err)
{
	autocapture struct capture capture = { 0 };

	if (load_capture(&job->input, &capture, err) < 0)
		return STATUS_FAILED;
	if (!job->options.format->write) {
		error_set(err,
			  "the %s format is for traces of events, and %s is a capture; see 'lull "
			  "report --help'",
			  job->options.format->name, job->input.name);
		return STATUS_USAGE;
	}
	job->interrupted = signals_catch(&job->output);
	if (present_capture(&job->presentation, &job->options, &capture, &job->output,
			    job->interrupted, err) < 0)
		return STATUS_FAILED;
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static int replay(struct job *job, struct trace_header *header, struct trace_summary *summary,
		  struct error *err)
{
	const struct trace_writer *writer = job->options.format->trace;
	void *state;
	int ret;

	TRY(load_trace_header(&job->input, header, err));
	job->interrupted = signals_catch(&job->output);
	TRY(present_begin(&job->output, &job->options, err));
	state = writer->begin(header, job->output.file);
	ret = load_trace_events(&job->input, header, writer->event, state, summary, err);
	if (ret < 0)
		summary->events_lost = UNKNOWN;
	writer->end(state, summary);
	return ret < 0 ? ret : present_finish(&job->output, job->interrupted, err);
}

static enum status report_trace(struct job *job, struct error *err)
{
	const struct presentation *presentation = &job->presentation;
	struct trace_header header = { 0 };
	struct trace_summary summary;
	int ret;

	if (!job->options.format->trace) {
		error_set(err,
			  "the %s format is for captures, and %s is a trace of events; see 'lull "
			  "report --help'",
			  job->options.format->name, job->input.name);
		return STATUS_USAGE;
	}
	if (presentation->view || presentation->top || presentation->focus.pattern) {
		error_set(err,
			  "--by, --top and --focus are for captures, and %s is a trace of events; "
			  "leave them out",
			  job->input.name);
		return STATUS_USAGE;
	}
	ret = replay(job, &header, &summary, err);
	jvm_info_free(&header.jvm);
	free((char *)header.clock);
	if (ret < 0)
		return STATUS_FAILED;
	if (summary.events_lost == UNKNOWN)
		message("warning: %s is cut short: it has no summary, so events may be missing",
			job->input.name);
	else if (summary.events_lost)
		message("warning: %s events were lost when the trace was taken",
			show_count(summary.events_lost).text);
	return summary.events_lost ? STATUS_INCOMPLETE : STATUS_DONE;
}

static enum status report(struct job *job, int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = { "report", table,	      "FILE",	 help,
					      offers,	present_take, .files = 1 };
	struct options *options = &job->options;
	struct stat st;

	if (options_parse(&syntax, argc, argv, options, &job->presentation, err) < 0)
		return STATUS_USAGE;
	if (!options->files[0] && isatty(STDIN_FILENO)) {
		error_set(err, "no file named; " INPUT_KINDS);
		return STATUS_USAGE;
	}
	options->files[0] = options->files[0] ?: "-";
	if (strcmp(options->files[0], "-") != 0 && stat(options->files[0], &st) == 0 &&
	    S_ISDIR(st.st_mode))
		return output_open(&job->output, options->path, err) < 0 ?
			       STATUS_FAILED :
			       report_store(options, &job->presentation, &job->output, err);
	if (present_check(&job->presentation, options->format, err) < 0 ||
	    present_check_files(options, err) < 0)
		return STATUS_USAGE;
	if (output_open(&job->output, options->path, err) < 0 ||
	    input_open(options->files[0], &job->input, err) < 0)
		return STATUS_FAILED;
	return job->input.kind == INPUT_TRACE ? report_trace(job, err) : report_capture(job, err);
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct job job = { .output = OUTPUT_INIT };
	enum status status = report(&job, argc, argv, err);

	output_free(&job.output);
	signals_forget_output();
	input_close(&job.input);
	focus_free(&job.presentation.focus);
	return status;
}

const struct command command_report = { "report",
					"Show a saved capture, trace or store, or jcmd's histogram",
					run };
