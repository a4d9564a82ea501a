#include "cli/diff_sides.h"

#include "cli/progress.h"
#include "cli/resources.h"
#include "cli/signals.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)

/* A file comes first, and a name that looks like a file's is never looked for among the JVMs. */
static bool names_a_jvm(const char *name)
{
	struct file_type type = file_type_of(name);

	if (!*name || !strcmp(name, "-") || strchr(name, '/') || type.format || type.gzip ||
	    type.foreign_suffix)
		return false;
	return access(name, F_OK) < 0 && errno == ENOENT;
}

/* A side is named after its histogram too, if the file has several. */
static int load_side(const struct diff_source *source, struct input *input, int index,
		     struct capture *capture, struct diff_side *side, struct error *err)
{
	TRY(saved_capture(input, source->take, source->options, source->view, capture, err));
	source->side_names[index] = input->histogram_count > 1 ?
					    xasprintf("%s (histogram %zu of %zu)", input->name,
						      input->histogram ?: input->histogram_count,
						      input->histogram_count) :
					    xstrdup(input->name);
	*side = (struct diff_side){ source->side_names[index], capture };
	return 0;
}

static int load_file(const struct diff_source *source, int index, struct capture *capture,
		     struct diff_side *side, struct error *err)
{
	autoinput struct input input = { .histogram = source->histograms[index] };

	TRY(input_open(source->options->files[index], &input, err));
	return load_side(source, &input, index, capture, side, err);
}

/* Both sides are histograms in one file. */
static enum status load_log(const struct diff_source *source, struct capture *before,
			    struct capture *after, struct diff *diff, struct error *err)
{
	autoinput struct input input = { .histogram = source->histograms[0] ?: 1 };
	const char *name = source->options->files[0];

	if (!names_a_jvm(name) && (input_open(name, &input, err) < 0 ||
				   (input.kind == INPUT_HISTOGRAM &&
				    load_side(source, &input, 0, before, &diff->before, err) < 0)))
		return STATUS_FAILED;
	if (input.histogram_count < 2) {
		error_set(err, DIFF_NEEDS_TWO);
		return STATUS_USAGE;
	}
	input.histogram = source->histograms[1] ?: input.histogram_count;
	return load_side(source, &input, 1, after, &diff->after, err) < 0 ? STATUS_FAILED :
									    STATUS_DONE;
}

/* It counts garbage only if the other side, which may not be there yet, is known to. */
static struct capture_options options_to_match(const struct diff_source *source,
					       const struct capture *other)
{
	const struct view *view = source->view;
	struct capture_options take = source->take;

	limits_settle(&take.limits, source->options, DEFAULT_TIMEOUT_NS);
	take.progress = progress_show;
	take.marks = view && view->needs_marks;
	take.live = !take.marks && ((view && view->needs_paths) || !other->quality.scope ||
				    capture_has_scope(other, "reachable"));
	take.waste = view == &views[VIEW_WASTE];
	take.loaders = take.live || view == &views[VIEW_LOADER];
	return take;
}

static int find_jvm(const struct diff_source *source, const char *name, int *pid, struct error *err)
{
	struct jvm_filter filter = source->options->filter;
	struct error cause;
	int ret;

	TRY(jvm_filter_parse(&filter, name, err));
	ret = discover_one(&filter, pid, &cause);
	if (ret == -ESRCH)
		return fail(err, ESRCH, "cannot open %s: No such file or directory, and %s", name,
			    cause.message);
	return ret < 0 ? fail(err, -ret, "%s", cause.message) : 0;
}

static int take_jvm(const struct diff_source *source, const char *name, const struct capture *other,
		    struct capture *capture, struct error *err)
{
	struct capture_options take = options_to_match(source, other);
	struct jvm jvm = { 0 };
	int pid, ret;

	if (capture_is_of_allocations(other) || (source->view && source->view->needs_allocations))
		return fail(err, EINVAL,
			    "allocations are compared only between files; save those of %s with "
			    "'lull alloc -o FILE'",
			    name);
	TRY(find_jvm(source, name, &pid, err));
	TRY(resources_give_way(err));
	take.limits.interrupted = signals_catch(source->output);
	ret = jvm_open(pid, &jvm, err) ?: capture_take(&jvm, &take, capture, err);
	progress_end();
	jvm_close(&jvm, true);
	if (*take.limits.interrupted)
		return fail(err, EINTR, "interrupted; nothing was written");
	return ret;
}

enum status diff_sides_get(const struct diff_source *source, struct capture *before,
			   struct capture *after, struct diff *diff, struct error *err)
{
	const char *const *names = source->options->files;
	struct capture *captures[] = { before, after };
	struct diff_side *sides[] = { &diff->before, &diff->after };
	bool is_jvm[] = { names_a_jvm(names[0]), names[1] && names_a_jvm(names[1]) };

	if (!names[1])
		return load_log(source, before, after, diff, err);
	/* Files first: a bad one spares the JVM, and a good one says what to capture. */
	for (int i = 0; i < 2; i++)
		if (!is_jvm[i] && load_file(source, i, captures[i], sides[i], err) < 0)
			return STATUS_FAILED;
	for (int i = 0; i < 2; i++) {
		int ret;

		if (!is_jvm[i])
			continue;
		*sides[i] = (struct diff_side){ names[i], captures[i] };
		ret = take_jvm(source, names[i], captures[!i], captures[i], err);
		if (ret < 0)
			return ret == -ENOTUNIQ ? STATUS_USAGE : STATUS_FAILED;
	}
	return STATUS_DONE;
}
