#include <sys/stat.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/report_store.h"
#include "cli/saved.h"
#include "cli/signals.h"
#include "model/load.h"

enum { OPTION_HISTOGRAM = OPTION_AFTER_SAVED, OPTION_PAGES };

static const struct argp_option table[] = {
	OPTION_ENTRY_OUTPUT(HELP_CAPTURE_SUFFIXES),
	OPTION_ENTRIES_FORMAT(HELP_CAPTURE_FORMATS
			      "; for events text, json, chrome, collapsed or html"),
	OPTION_ENTRY_BY(HELP_CAPTURE_VIEWS),
	OPTION_ENTRY_TOP,
	OPTION_ENTRY_FOCUS,
	{ "histogram", OPTION_HISTOGRAM, "N", 0,
	  "Which of the histograms in a log, from 1 (default: the last)" },
	{ "pages", OPTION_PAGES, NULL, 0, "In the text of a trace, show phases and pages too" },
	{ .doc = "For a heap dump or a core:", .group = 1 },
	{ "values", OPTION_VALUES, NULL, 0,
	  "Show short strings and numbers from the heap that tell the owners apart" },
	OPTION_ENTRIES_SAVED,
	OPTION_ENTRIES_RESOURCES,
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Show a saved capture, the owners in a heap dump or a core file, a saved trace of events, "
	"or a "
	"histogram from jcmd or jmap. FILE may be gzipped, or - for standard input. A directory is "
	"a store of 'lull watch': its "
	"latest runs are shown, as many as --top says. It needs no root and no JVM.\v"
	"Examples:\n"
	"  lull report heap.lull\n"
	"  lull report heap.lull -o heap.html\n"
	"  lull report java_pid4242.hprof --values\n"
	"  lull report core.4242\n"
	"  lull report heap.lull --by package -o heap.pb.gz\n"
	"  lull report gc.lull --format chrome -o gc.trace.json\n"
	"  lull report /var/lib/lull -o history.html\n"
	"  jcmd 4242 GC.class_histogram | lull report --by package";

struct request {
	struct options options;
	struct presentation presentation;
	struct capture_options take;
	struct input input;
	struct output output;
	const volatile sig_atomic_t *interrupted;
	bool shows_pages;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;

	if (key == OPTION_HISTOGRAM)
		return option_ordinal("--histogram", value, &request->input.histogram, err);
	if (key == OPTION_BY || key == OPTION_TOP || key == OPTION_FOCUS)
		return present_take(key, value, &request->presentation, err);
	if (key != OPTION_PAGES)
		return saved_take(key, value, &request->take, err);
	request->shows_pages = true;
	return 0;
}

static bool offers(const struct format *format)
{
	return format->write || format->recording;
}

static enum status report_capture(struct request *request, struct error *err)
{
	autocapture struct capture capture = { 0 };

	if (!request->options.format->write) {
		error_set(err,
			  "the %s format is for traces of events, and %s is a capture; see 'lull "
			  "report --help'",
			  request->options.format->name, request->input.name);
		return STATUS_USAGE;
	}
	if (saved_capture(&request->input, request->take, &request->options,
			  request->presentation.view, &capture, err) < 0)
		return STATUS_FAILED;
	request->interrupted = signals_catch(&request->output);
	if (present_capture(&request->presentation, &request->options, &capture, &request->output,
			    request->interrupted, err) < 0)
		return STATUS_FAILED;
	return capture.quality.complete ? STATUS_DONE : STATUS_INCOMPLETE;
}

static int replay(struct request *request, struct recording_header *header,
		  struct recording_summary *summary, struct error *err)
{
	const struct recording_writer *writer = request->options.format->recording;
	void *state;
	int ret;

	TRY(load_recording_header(&request->input, header, err));
	request->interrupted = signals_catch(&request->output);
	TRY(present_begin(&request->output, &request->options, err));
	state = writer->begin(header, request->output.file);
	ret = load_recording_events(&request->input, header, writer->event, state, summary, err);
	if (ret < 0)
		summary->events_lost = UNKNOWN;
	writer->end(state, summary);
	return ret < 0 ? ret : present_finish(&request->output, request->interrupted, err);
}

static enum status report_recording(struct request *request, struct error *err)
{
	const struct presentation *presentation = &request->presentation;
	struct recording_header header = { .shows_pages = request->shows_pages };
	struct recording_summary summary;
	int ret;

	if (!request->options.format->recording) {
		error_set(err,
			  "the %s format is for captures, and %s is a trace of events; see 'lull "
			  "report --help'",
			  request->options.format->name, request->input.name);
		return STATUS_USAGE;
	}
	if (presentation->view || presentation->top || presentation->focus.pattern) {
		error_set(err,
			  "--by, --top and --focus are for captures, and %s is a trace of events; "
			  "leave them out",
			  request->input.name);
		return STATUS_USAGE;
	}
	ret = replay(request, &header, &summary, err);
	jvm_info_free(&header.jvm);
	free((char *)header.clock);
	if (ret < 0)
		return STATUS_FAILED;
	if (summary.events_lost == UNKNOWN)
		message("warning: %s is cut short: it has no summary, so events may be missing",
			request->input.name);
	else if (summary.events_lost)
		message("warning: %s events were lost when the trace was taken",
			show_count(summary.events_lost).text);
	return summary.events_lost ? STATUS_INCOMPLETE : STATUS_DONE;
}

static enum status report(struct request *request, int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = { "report", table, "FILE",	  help,
					      offers,	take,  .files = 1 };
	struct options *options = &request->options;
	struct stat st;

	if (options_parse(&syntax, argc, argv, options, request, err) < 0)
		return STATUS_USAGE;
	if (!options->files[0] && isatty(STDIN_FILENO)) {
		error_set(err, "no file named; " INPUT_KINDS);
		return STATUS_USAGE;
	}
	options->files[0] = options->files[0] ?: "-";
	if (strcmp(options->files[0], "-") != 0 && stat(options->files[0], &st) == 0 &&
	    S_ISDIR(st.st_mode))
		return output_open(&request->output, options->path, err) < 0 ?
			       STATUS_FAILED :
			       report_store(options, &request->presentation, &request->output, err);
	if (present_check(&request->presentation, options->format, err) < 0 ||
	    present_check_files(options, err) < 0)
		return STATUS_USAGE;
	if (output_open(&request->output, options->path, err) < 0 ||
	    input_open(options->files[0], &request->input, err) < 0)
		return STATUS_FAILED;
	return request->input.kind == INPUT_RECORDING ? report_recording(request, err) :
							report_capture(request, err);
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = { .output = OUTPUT_INIT };
	enum status status = report(&request, argc, argv, err);

	output_free(&request.output);
	signals_forget_output();
	input_close(&request.input);
	focus_free(&request.presentation.focus);
	return status;
}

const struct command command_report = {
	"report", "Show a saved capture, heap dump, core, trace, store or histogram", run
};
