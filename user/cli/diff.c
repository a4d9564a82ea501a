#include "base/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/signals.h"
#include "model/load.h"

enum { OPTION_FAIL_ABOVE = OPTION_OWN };

static const struct argp_option table[] = {
	OPTION_ENTRY_OUTPUT(
		"Write to FILE. Its suffix picks the format: .txt, .json, .collapsed or .pb.gz"),
	OPTION_ENTRY_FORMAT(
		"text (default), json, collapsed (for a differential flame graph) or pprof"),
	OPTION_ENTRY_BY("class, package, path, direct, mapped, loader, generation, age or "
			"lock-state (default: path if "
			"both have paths, else class, or package in a flame graph)"),
	OPTION_ENTRY_TOP,
	OPTION_ENTRY_FOCUS,
	{ "fail-above", OPTION_FAIL_ABOVE, "SIZE", 0,
	  "Exit with status 4 if the total grew by more than SIZE" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Show what grew and what shrank between two saved captures, or histograms from jcmd or "
	"jmap. One of them may be - for standard input.\v"
	"Examples:\n"
	"  lull diff before.lull after.lull\n"
	"  lull diff before.lull after.lull --by class --top 50\n"
	"  lull diff before.lull after.lull --fail-above 10m\n"
	"  lull diff before.txt after.txt --format collapsed | flamegraph.pl > diff.svg";

struct job {
	struct options options;
	struct presentation presentation;
	uint64_t fail_above; /* or UNKNOWN */
	struct capture before, after;
	struct diff diff;
	struct output output;
};

static int take(int key, const char *value, void *own, struct error *err)
{
	struct job *job = own;

	if (key != OPTION_FAIL_ABOVE)
		return present_take(key, value, &job->presentation, err);
	if (!parse_size(value, &job->fail_above))
		return fail(err, EINVAL,
			    "--fail-above cannot be '%s'; give a size such as 0, 512k or 10m",
			    value);
	return 0;
}

static bool offers(const struct format *format)
{
	return format->write_diff;
}

static int parse(int argc, char **argv, struct job *job, struct error *err)
{
	static const struct syntax syntax = { "diff", table, "BEFORE AFTER", help,
					      offers, take,  .files = 2 };
	const char **files = job->options.files;

	TRY(options_parse(&syntax, argc, argv, &job->options, job, err));
	if (!files[1])
		return fail(err, EINVAL, "diff needs two files; use 'lull diff BEFORE AFTER'");
	if (!strcmp(files[0], "-") && !strcmp(files[1], "-"))
		return fail(err, EINVAL,
			    "standard input is named twice; give a file for one of the two");
	if (job->presentation.view && !job->presentation.view->build)
		return fail(err, EINVAL, "diff cannot show --by %s; use --by generation",
			    job->presentation.view->name);
	TRY(present_check_files(&job->options, err));
	return present_check(&job->presentation, job->options.format, err);
}

static int load(const char *path, struct capture *capture, struct diff_side *side,
		struct error *err)
{
	autoinput struct input input = { 0 };

	TRY(input_open(path, &input, err));
	*side = (struct diff_side){ input.name, capture };
	return load_capture(&input, capture, err);
}

static int compare(struct job *job, struct error *err)
{
	const struct format *format = job->options.format;
	struct report report = { &job->after, job->presentation.view, job->presentation.top };
	const volatile sig_atomic_t *interrupted;
	struct diff *diff = &job->diff;

	TRY(output_open(&job->output, job->options.path, err));
	TRY(load(job->options.files[0], &job->before, &diff->before, err));
	TRY(load(job->options.files[1], &job->after, &diff->after, err));
	report.columns = present_columns(&job->output);
	report.view = report.view ?:
				    format_default_view(format, job->before.paths.len ? &job->after :
											&job->before);
	TRY(present_check_view(report.view, &job->before, diff->before.name, err));
	TRY(present_check_view(report.view, &job->after, diff->after.name, err));
	focus_apply(&job->presentation.focus, &job->before);
	focus_apply(&job->presentation.focus, &job->after);
	diff_assess(diff);
	interrupted = signals_catch(&job->output);
	TRY(present_begin(&job->output, &job->options, err));
	format->write_diff(&report, diff, job->output.file);
	TRY(present_finish(&job->output, interrupted, err));
	if (job->presentation.focus.pattern && !job->before.classes.len && !job->after.classes.len)
		message("warning: no class matches '%s'", job->presentation.focus.pattern);
	if (format != &format_text || !report.columns)
		vec_for_each(warning, &diff->warnings)
			message("warning: %s", *warning);
	return 0;
}

/* Of the total that the view shows. */
static int64_t total_growth(const struct job *job)
{
	const struct view *view = job->presentation.view;
	autorow struct row root = { 0 };

	if (!view || !view->is_outside_heap)
		return diff_growth(&job->diff);
	view_compare(view->build, &job->diff, &root);
	return row_growth(&root);
}

static enum status judge(const struct job *job)
{
	int64_t growth = total_growth(job);

	if (growth > 0 && (uint64_t)growth > job->fail_above) {
		message("the total grew by %s bytes, which is above the %s of --fail-above",
			show_count(growth).text, show_count(job->fail_above).text);
		return STATUS_THRESHOLD;
	}
	return job->before.quality.complete && job->after.quality.complete ? STATUS_DONE :
									     STATUS_INCOMPLETE;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct job job = { .fail_above = UNKNOWN, .output = OUTPUT_INIT };
	enum status status = STATUS_USAGE;

	if (parse(argc, argv, &job, err) == 0)
		status = compare(&job, err) < 0 ? STATUS_FAILED : judge(&job);
	output_free(&job.output);
	signals_forget_output();
	diff_free(&job.diff);
	capture_free(&job.before);
	capture_free(&job.after);
	focus_free(&job.presentation.focus);
	return status;
}

const struct command command_diff = { "diff", "Show what grew between two captures", run };
