#include "cli/saved.h"

#include "cli/progress.h"
#include "cli/resources.h"

int saved_take(int key, const char *value, struct capture_options *take, struct error *err)
{
	if (key == OPTION_VALUES)
		take->values = true;
	else if (key == OPTION_SPOOL)
		take->spool_directory = value;
	else
		return limits_take(key, value, &take->limits, err);
	return 0;
}

static int check_view(const struct input *input, const struct view *view, struct error *err)
{
	bool needs_regions =
		view && (view->id == VIEW_GENERATION || view->needs_ranges || view->needs_marks);

	if (view && view->needs_allocations)
		return fail(err, EINVAL,
			    "%s cannot tell where objects were made; use 'lull alloc --live --by "
			    "%s' on a running JVM",
			    input->name, view->name);
	if (needs_regions && input->kind == INPUT_HPROF)
		return fail(err, EINVAL,
			    "%s is a heap dump, which has no data for --by %s; use a core or a "
			    "running JVM",
			    input->name, view->name);
	return 0;
}

int saved_capture(struct input *input, struct capture_options take, const struct options *options,
		  const struct view *view, struct capture *capture, struct error *err)
{
	int ret;

	if (take.values && !input_has_heap(input))
		return fail(
			err, EINVAL,
			"--values is for a heap dump or a core, and %s is neither; leave it out",
			input->name);
	if (input_has_heap(input))
		TRY(check_view(input, view, err) ?: resources_give_way(err));
	limits_settle(&take.limits, options, UNKNOWN);
	take.ranges = view && view->needs_ranges;
	take.marks = view && view->needs_marks;
	take.loaders = take.live = !take.ranges && !take.marks;
	take.waste = view == &views[VIEW_WASTE];
	take.progress = progress_show;
	ret = capture_of_input(input, &take, options->jdk_folder, capture, err);
	progress_end();
	return ret;
}
