#include "cli/report_store.h"

#include <fcntl.h>

#include "cli/message.h"
#include "cli/signals.h"
#include "export/history.h"
#include "watch/store.h"

#define DEFAULT_RUNS 50

typedef VEC(struct run_report) report_list;

static bool load_run(const struct store *store, const struct stored_run *run, report_list *reports)
{
	struct history *history = xcalloc(1, sizeof(*history));
	struct error problem;

	if (store_get_history(store, run->folder, history, &problem) < 0) {
		message("warning: a run is left out: %s", problem.message);
		history_free(history);
		free(history);
		return false;
	}
	vec_push(reports, (struct run_report){ history,
					       run->last_capture ? store_path(store, run->folder,
									      run->last_capture) :
								   NULL,
					       run->captures });
	return true;
}

static int write_reports(const struct options *options, const report_list *reports,
			 struct output *output, struct error *err)
{
	const volatile sig_atomic_t *interrupted = signals_catch(output);

	TRY(present_begin(output, options, err));
	if (options->format == &format_json)
		history_write_json(reports->items, reports->len, output->file);
	else if (options->format == &format_html)
		history_write_html(reports->items, reports->len, output->file);
	else
		history_write_text(reports->items, reports->len, present_columns(output),
				   output->file);
	return present_finish(output, interrupted, err);
}

static enum status report_runs(const struct options *options, const struct store *store,
			       const stored_runs *runs, size_t most, struct output *output,
			       struct error *err)
{
	autovec report_list reports = { 0 };
	enum status status = STATUS_DONE;

	for (size_t i = 0; i < MIN(runs->len, most); i++)
		if (!load_run(store, &runs->items[i], &reports))
			status = STATUS_INCOMPLETE;
	if (!reports.len) {
		error_set(err,
			  "%s has no history of `lull watch` that can be read; name the "
			  "directory that its --dir named, or a file",
			  store->path);
		return STATUS_FAILED;
	}
	if (write_reports(options, &reports, output, err) < 0)
		status = STATUS_FAILED;
	else if (runs->len > most)
		message("note: these are the latest %zu of %zu runs; --top all shows every one",
			most, runs->len);
	vec_for_each(report, &reports) {
		history_free((struct history *)report->history);
		free((struct history *)report->history);
		free((char *)report->last_capture);
	}
	return status;
}

enum status report_store(const struct options *options, const struct presentation *presentation,
			 struct output *output, struct error *err)
{
	const struct format *format = options->format;
	const char *path = options->files[0];
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	autovec stored_runs runs = { 0 };
	stored_files files;
	enum status status;

	if (fd < 0) {
		error_set(err, "cannot read %s: %m; a store is only for the user who keeps it",
			  path);
		return STATUS_FAILED;
	}
	if (presentation->view || presentation->focus.pattern ||
	    (format != &format_text && format != &format_json && format != &format_html)) {
		error_set(
			err,
			"%s is a directory, whose history is shown as text, json or html, without "
			"--by and --focus; for more, name one of its .lull files",
			path);
		return STATUS_USAGE;
	}
	files = store_list(fd);
	runs = store_runs_of(&files);
	status = report_runs(options, &(struct store){ path, fd }, &runs,
			     presentation->top ?: DEFAULT_RUNS, output, err);
	stored_files_free(&files);
	return status;
}
