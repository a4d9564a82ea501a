#include "cli/present.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/message.h"
#include "cli/signals.h"

static int take_view(struct presentation *presentation, const char *name, struct error *err)
{
	struct choices choices = { 0 };

	presentation->view = view_named(name);
	if (presentation->view)
		return 0;
	for (const struct view *view = views; view->name; view++)
		choices_add(&choices, view->name);
	return fail(err, EINVAL, "there is no view '%s'; use --by with one of %s", name,
		    choices.text);
}

int present_take(int key, const char *value, void *own, struct error *err)
{
	struct presentation *presentation = own;
	uint64_t count = TOP_ALL;

	if (key == OPTION_BY)
		return take_view(presentation, value, err);
	if (key == OPTION_FOCUS && presentation->focus.pattern)
		return fail(err, EINVAL, "--focus is given twice; join the patterns with |");
	if (key == OPTION_FOCUS)
		return focus_init(&presentation->focus, value, err);
	if (strcmp(value, "all") != 0 && (!parse_count(value, &count) || !count))
		return fail(err, EINVAL, "--top cannot be '%s'; give a number of rows, or 'all'",
			    value);
	presentation->top = count;
	return 0;
}

int present_check(const struct presentation *presentation, const struct format *format,
		  struct error *err)
{
	const struct view *view = presentation->view;

	if (view && format->can_show && !format->can_show(view))
		return fail(err, EINVAL, "the %s format cannot show --by %s; use text or json",
			    format->name, view->name);
	if (view && view->id == VIEW_REGION && presentation->focus.pattern)
		return fail(err, EINVAL,
			    "--focus picks classes, which --by region does not tell apart; use one "
			    "of the two");
	if (view && view->id == VIEW_THREAD && presentation->focus.pattern)
		return fail(err, EINVAL,
			    "--by thread does not tell classes apart; use --focus with --by path");
	if (presentation->top && !format->has_rows)
		message("warning: --top has no effect on %s, which holds every class",
			format->name);
	return 0;
}

int present_check_view(const struct view *view, const struct capture *capture, const char *name,
		       struct error *err)
{
	bool comes_with_live = view->needs_paths && view->id != VIEW_WASTE;

	if (view_has_data(view, capture))
		return 0;
	if (view->needs_allocations ||
	    (view->id == VIEW_OWNER && capture_is_of_allocations(capture)))
		return fail(err, EINVAL,
			    "%s has no data for --by %s; take one with 'lull alloc --by %s'", name,
			    view->name, view->name);
	if (view->id == VIEW_OWNER && capture->paths.len)
		return fail(
			err, EINVAL,
			"%s has no data for --by owner, only paths; use --by path or --by holder, "
			"or take it anew with 'lull capture --live'",
			name);
	if (view->is_outside_heap && capture->retained.len)
		return fail(err, EINVAL,
			    "%s has no data for --by %s, since lull could not read this JDK's "
			    "buffers; look for a newer lull",
			    name, view->name);
	return fail(err, EINVAL, "%s has no data for --by %s; take one with 'lull capture %s%s'",
		    name, view->name, comes_with_live ? "--live" : "--by ",
		    comes_with_live ? "" : view->name);
}

int present_check_files(const struct options *options, struct error *err)
{
	struct stat from, to;
	const char *files[] = { options->core ?: options->files[0], options->files[1] };

	for (size_t i = 0; options->path && i < ARRAY_SIZE(files) && files[i]; i++)
		if (!(strcmp(files[i], "-") ? stat(files[i], &from) : fstat(STDIN_FILENO, &from)) &&
		    !lstat(options->path, &to) && S_ISREG(to.st_mode) && from.st_dev == to.st_dev &&
		    from.st_ino == to.st_ino)
			return fail(err, EINVAL,
				    "%s is both read and written; give -o another name",
				    options->path);
	return 0;
}

size_t present_columns(const struct output *output)
{
	struct winsize size;

	return ioctl(output->fd, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col ?: 80;
}

bool present_is_beside_errors(const struct output *output)
{
	struct stat own, errors;

	return output->in_place && fstat(output->fd, &own) == 0 &&
	       (!S_ISREG(own.st_mode) ||
		(fstat(STDERR_FILENO, &errors) == 0 && own.st_dev == errors.st_dev &&
		 own.st_ino == errors.st_ino));
}

static size_t present_rows(const struct output *output)
{
	struct winsize size;

	return ioctl(output->fd, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_row;
}

int present_begin(struct output *output, const struct options *options, struct error *err)
{
	/* A stream has nothing to clean up, and its reader may be slow. */
	if (output->in_place)
		signals_release();
	if (options->format->is_binary && isatty(output->fd))
		return fail(err, EINVAL,
			    "%s is binary, and %s is a terminal; write it to a file with -o",
			    options->format->name, output->name);
	return output_begin(output, options->gzip || options->format->is_binary, err);
}

int present_finish(struct output *output, const volatile sig_atomic_t *interrupted,
		   struct error *err)
{
	if (!output->in_place && *interrupted)
		return fail(err, EINTR, "interrupted; nothing was written");
	return output_finish(output, err);
}

void present_warn_of_focus(const struct capture *capture)
{
	message("warning: no class matches '%s'%s", capture->focus.pattern,
		capture->focus.is_of_field	   ? ", nor any field that retains objects" :
		capture_is_of_allocations(capture) ? ", nor any method" :
						     "");
}

/* Text ends with its notes, but a pipe may cut those off: a doubt is worth one line more. */
static void warn_about(const struct report *report, const struct format *format)
{
	const struct capture *capture = report->capture;

	if (capture->focus.pattern && !capture->classes.len)
		present_warn_of_focus(capture);
	if (format == &format_text && report->columns)
		return;
	if (!capture->quality.complete)
		message("warning: the capture is incomplete");
	else if (capture->quality.approximate)
		message("warning: the capture is approximate");
	if (format == &format_text)
		return;
	vec_for_each(note, &capture->quality.notes)
		message("note: %s", note->text);
}

int present_capture(struct presentation *presentation, const struct options *options,
		    struct capture *capture, struct output *output,
		    const volatile sig_atomic_t *interrupted, struct error *err)
{
	const struct format *format = options->format;
	struct report report = { capture,
				 presentation->view ?: format_default_view(format, capture),
				 presentation->top, present_columns(output), present_rows(output) };

	TRY(present_check_view(report.view, capture, "this capture", err));
	presentation->focus.takes_methods = format != &format_json && format != &format_html &&
					    view_shows_allocations(report.view, capture);
	focus_apply(&presentation->focus, capture);
	if (format == &format_json)
		capture_bound_ranges(capture);
	TRY(present_begin(output, options, err));
	format->write(&report, output->file);
	TRY(present_finish(output, interrupted, err));
	warn_about(&report, format);
	return 0;
}
