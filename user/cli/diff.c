#include "base/units.h"
#include "cli/command.h"
#include "cli/diff_sides.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/signals.h"

#define RSS_PREFIX "rss="

enum { OPTION_FAIL_ABOVE = OPTION_AFTER_SAVED, OPTION_HISTOGRAM };

static const struct argp_option table[] = {
	OPTION_ENTRY_OUTPUT("Write to FILE. Its suffix picks the format: .txt, .html, .json, "
			    ".collapsed or .pb.gz"),
	OPTION_ENTRIES_FORMAT(
		"text (default), html, json, collapsed (for a differential flame graph) or pprof"),
	OPTION_ENTRY_BY(
		"class, package, owner, holder, path, thread, waste, direct, mapped, loader, "
		"generation, "
		"age, lock-state, site or stack (default: site for allocations, owner if both have "
		"owners, else path if both have "
		"paths, else class, or package in a flame graph)"),
	OPTION_ENTRY_TOP,
	OPTION_ENTRY_FOCUS,
	{ "fail-above", OPTION_FAIL_ABOVE, "SIZE", 0,
	  "Exit with status 4 if the total grew by more than SIZE; with rss=SIZE, if the "
	  "JVM's resident memory did. Both may be given" },
	{ "histogram", OPTION_HISTOGRAM, "N,M", 0,
	  "Which of the histograms in a log to take for each side, from 1 (default: the last of "
	  "each file, or the first and the last of one)" },
	{ .doc = "For a side that is a JVM, a heap dump or a core:", .group = 1 },
	OPTION_ENTRY_CONTAINER,
	OPTION_ENTRIES_LIMITS("60s; none for a file"),
	OPTION_ENTRIES_SAVED,
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Show what grew and what shrank between two saved captures, heap dumps, cores, or "
	"histograms from "
	"jcmd or jmap. One of them may be - for standard input. A side may also be a JVM, as it is "
	"now: a pid, or part of a main class or jar. One log with several histograms is "
	"compared with itself.\v"
	"Examples:\n"
	"  lull diff before.lull after.lull\n"
	"  lull diff before.lull 4242\n"
	"  lull diff before.lull java_pid4242.hprof\n"
	"  lull diff before.lull after.lull --by class --top 50\n"
	"  lull diff before.lull after.lull --fail-above 10m\n"
	"  lull diff before.lull 4242 --fail-above rss=100m\n"
	"  lull diff before.txt after.txt --format collapsed | flamegraph.pl > diff.svg";

struct request {
	struct options options;
	struct presentation presentation;
	struct capture_options take;
	uint64_t fail_above, fail_above_rss; /* or UNKNOWN */
	size_t histograms[2];
	char *side_names[2];
	struct capture before, after;
	struct diff diff;
	struct output output;
};

static int take_histograms(struct request *request, const char *value, struct error *err)
{
	const char *comma = strchr(value, ',');
	autofree char *first = xasprintf("%.*s", (int)strcspn(value, ","), value);

	if (!comma)
		return fail(err, EINVAL,
			    "--histogram cannot be '%s'; give two numbers, such as 1,3", value);
	return option_ordinal("--histogram", first, &request->histograms[0], err) ?:
		       option_ordinal("--histogram", comma + 1, &request->histograms[1], err);
}

static int take(int key, const char *value, void *own, struct error *err)
{
	struct request *request = own;
	bool is_of_rss;

	if (key == OPTION_TIMEOUT || key == OPTION_THREADS || key == OPTION_MAX_MEMORY ||
	    key == OPTION_SPOOL)
		return saved_take(key, value, &request->take, err);
	if (key == OPTION_HISTOGRAM)
		return take_histograms(request, value, err);
	if (key != OPTION_FAIL_ABOVE)
		return present_take(key, value, &request->presentation, err);
	is_of_rss = !strncasecmp(value, RSS_PREFIX, strlen(RSS_PREFIX));
	if (!parse_size(value + is_of_rss * strlen(RSS_PREFIX),
			is_of_rss ? &request->fail_above_rss : &request->fail_above))
		return fail(err, EINVAL,
			    "--fail-above cannot be '%s'; give a size such as 0, 512k or 10m, or "
			    "rss=100m",
			    value);
	return 0;
}

static bool offers(const struct format *format)
{
	return format->write_diff;
}

static int parse(int argc, char **argv, struct request *request, struct error *err)
{
	static const struct syntax syntax = { "diff", table, "BEFORE AFTER", help,
					      offers, take,  .files = 2 };
	const char **files = request->options.files;

	TRY(options_parse(&syntax, argc, argv, &request->options, request, err));
	if (!files[0])
		return fail(err, EINVAL, DIFF_NEEDS_TWO);
	if (files[1] && !strcmp(files[0], "-") && !strcmp(files[1], "-"))
		return fail(err, EINVAL,
			    "standard input is named twice; give a file for one of the two");
	if (request->presentation.view && !request->presentation.view->build)
		return fail(err, EINVAL, "diff cannot show --by %s; use --by generation",
			    request->presentation.view->name);
	TRY(present_check_files(&request->options, err));
	return present_check(&request->presentation, request->options.format, err);
}

static enum status get_sides(struct request *request, struct error *err)
{
	struct diff_source source = { &request->options,   request->presentation.view,
				      request->take,	   &request->output,
				      request->histograms, request->side_names };

	if (output_open(&request->output, request->options.path, err) < 0)
		return STATUS_FAILED;
	return diff_sides_get(&source, &request->before, &request->after, &request->diff, err);
}

static int check_rss(const struct request *request, const struct diff_side *side, struct error *err)
{
	if (request->fail_above_rss == UNKNOWN ||
	    (side->capture->memory.present && side->capture->memory.rss != UNKNOWN))
		return 0;
	return fail(err, EINVAL,
		    "%s does not have the JVM's RSS; take it with 'lull capture', or leave out "
		    "--fail-above rss=",
		    side->name);
}

static int compare(struct request *request, struct error *err)
{
	const struct format *format = request->options.format;
	struct report report = { &request->after, request->presentation.view,
				 request->presentation.top };
	const volatile sig_atomic_t *interrupted;
	struct diff *diff = &request->diff;

	TRY(diff_align(diff, &request->before, &request->after,
		       report.view && report.view->needs_allocations, err));
	report.columns = present_columns(&request->output);
	report.omits_warnings = !report.columns && present_is_beside_errors(&request->output);
	report.view =
		report.view ?: format_default_diff_view(format, &request->before, &request->after);
	TRY(present_check_view(report.view, &request->before, diff->before.name, err));
	TRY(present_check_view(report.view, &request->after, diff->after.name, err));
	TRY(check_rss(request, &diff->before, err) ?: check_rss(request, &diff->after, err));
	focus_apply_to_both(&request->presentation.focus, &request->before, &request->after);
	diff_assess(diff);
	interrupted = signals_catch(&request->output);
	TRY(present_begin(&request->output, &request->options, err));
	format->write_diff(&report, diff, request->output.file);
	TRY(present_finish(&request->output, interrupted, err));
	if (request->presentation.focus.pattern && !request->before.classes.len &&
	    !request->after.classes.len)
		present_warn_of_focus(&request->after);
	if (format != &format_text || !report.columns)
		vec_for_each(warning, &diff->warnings)
			message("warning: %s", warning->text);
	return 0;
}

/* Of the total that the view shows. */
static int64_t total_growth(const struct request *request)
{
	const struct view *view = request->presentation.view;
	autorow struct row root = { 0 };

	if (!view || (!view->is_outside_heap && view->id != VIEW_WASTE))
		return diff_growth(&request->diff);
	view_compare(view->build, &request->diff, &root);
	return row_growth(&root);
}

static bool grew_above(const char *what, int64_t growth, uint64_t limit)
{
	if (growth <= 0 || (uint64_t)growth <= limit)
		return false;
	message("%s grew by %s bytes, which is above the %s of --fail-above", what,
		show_count(growth).text, show_count(limit).text);
	return true;
}

static enum status judge(const struct request *request)
{
	bool total_fails = grew_above("the total", total_growth(request), request->fail_above);
	bool rss_fails =
		grew_above("RSS", (int64_t)(request->after.memory.rss - request->before.memory.rss),
			   request->fail_above_rss);

	if (total_fails || rss_fails)
		return STATUS_THRESHOLD;
	return request->before.quality.complete && request->after.quality.complete ?
		       STATUS_DONE :
		       STATUS_INCOMPLETE;
}

static enum status run(int argc, char **argv, struct error *err)
{
	struct request request = { .fail_above = UNKNOWN,
				   .fail_above_rss = UNKNOWN,
				   .output = OUTPUT_INIT };
	enum status status = STATUS_USAGE;

	if (parse(argc, argv, &request, err) == 0)
		status = get_sides(&request, err);
	if (status == STATUS_DONE)
		status = compare(&request, err) < 0 ? STATUS_FAILED : judge(&request);
	output_free(&request.output);
	signals_forget_output();
	diff_free(&request.diff);
	free(request.side_names[0]);
	free(request.side_names[1]);
	capture_free(&request.before);
	capture_free(&request.after);
	focus_free(&request.presentation.focus);
	return status;
}

const struct command command_diff = { "diff", "Show what grew between two captures", run };
