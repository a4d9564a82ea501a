/* A diff for programs. docs/formats.md defines it. */
#include "export/json_diff.h"
#include "export/flame.h"
#include "model/json_memory.h"
#include "model/json_value.h"
#include "model/owner_diff.h"

#define DIFF_FORMAT_VERSION 1

struct list {
	FILE *out;
	const char *name_key;
	bool is_tree;
	const struct diff *diff;
	size_t count;
	VEC(size_t) ancestors;
};

static json_t *json_of_growth(uint64_t instances, uint64_t bytes)
{
	return json_pack("{sI sI}", "instances", (json_int_t)instances, "bytes", (json_int_t)bytes);
}

static void write_row(const struct stack *stack, void *context)
{
	struct list *list = context;
	const struct row *own = &stack->own;
	json_t *object = json_object();

	list->ancestors.len = stack->depth - 1;
	if (list->is_tree)
		json_object_set_new(object, "parent",
				    json_of_figure(list->ancestors.len ?
							   *vec_last(&list->ancestors) :
							   UNKNOWN));
	json_object_set_new(object, list->name_key, json_of_text(stack->row->name));
	json_object_set_new(object, "before",
			    json_of_growth(own->before_instances, own->before_bytes));
	json_object_set_new(object, "after", json_of_growth(own->instances, own->bytes));
	json_object_set_new(object, "growth",
			    json_of_growth(own->instances - own->before_instances,
					   own->bytes - own->before_bytes));
	if (!list->is_tree && diff_has_intervals(list->diff)) {
		struct margin margin = row_growth_margin(stack->row, list->diff);
		uint64_t growth = own->bytes - own->before_bytes;

		json_set_interval(
			json_object_get(object, "growth"), "bytes_ci95",
			(struct interval){ growth - margin.below, growth + margin.above });
	}
	fputs(list->count ? ",\n    " : "\n    ", list->out);
	json_put(object, list->out);
	vec_push(&list->ancestors, list->count++);
}

static void write_list(const char *key, const struct view *view, const struct diff *diff, FILE *out)
{
	struct list list = { out, view->id == VIEW_PATH ? "frame" : "name", view->id != VIEW_CLASS,
			     diff };
	autorow struct row root = { 0 };

	view_compare(view->build, diff, &root);
	fprintf(out, ",\n  \"%s\": [", key);
	flame_walk(&root, write_row, &list);
	fputc(']', out);
	vec_free(&list.ancestors);
}

static json_t *json_of_figures(struct owner_figures figures)
{
	json_t *object = json_of_growth(figures.instances, figures.bytes);

	json_object_set_new(object, "native_bytes", json_integer((json_int_t)figures.native_bytes));
	return object;
}

static void write_owners(const struct diff *diff, FILE *out)
{
	autoownerdiff struct owner_diff owners = owner_diff_of(diff);

	fputs(",\n  \"owners\": [", out);
	vec_for_each(change, &owners.changes) {
		struct owner_figures growth = { change->after.instances - change->before.instances,
						owner_heap_growth(change),
						owner_native_growth(change) };

		fputs(change == owners.changes.items ? "\n    " : ",\n    ", out);
		json_put(json_pack("{so so sb so so so}", "name", json_of_text(change->name),
				   "fields", json_of_texts(&owner_of_change(change)->fields),
				   "changed", change->has_changed, "before",
				   json_of_figures(change->before), "after",
				   json_of_figures(change->after), "growth",
				   json_of_figures(growth)),
			 out);
	}
	fputc(']', out);
}

static void write_member(const char *key, json_t *value, FILE *out)
{
	fprintf(out, ",\n  \"%s\": ", key);
	json_put(value, out);
}

static json_t *json_of_side(const struct diff_side *side)
{
	json_t *object = json_of_growth(side->instances, side->bytes);

	json_object_set_new(object, "file", json_of_text(side->name));
	json_object_set_new(object, "time", json_of_time(side->capture->time_ns));
	json_object_set_new(object, "jvm", json_of_jvm(&side->capture->jvm));
	json_object_set_new(object, "quality", json_of_quality(&side->capture->quality));
	json_object_set_new(object, "memory", json_of_memory(&side->capture->memory));
	return object;
}

void json_write_diff(const struct report *report, const struct diff *diff, FILE *out)
{
	fprintf(out, "{\n  \"format\": \"lull-diff\", \"version\": %d", DIFF_FORMAT_VERSION);
	write_member("before", json_of_side(&diff->before), out);
	write_member("after", json_of_side(&diff->after), out);
	write_member(
		"growth",
		json_of_growth(diff->after.instances - diff->before.instances, diff_growth(diff)),
		out);
	write_member("warnings", json_of_notes(&diff->warnings), out);
	if (report->view->id == VIEW_OWNER ||
	    (diff->before.capture->retained.len && diff->after.capture->retained.len))
		write_owners(diff, out);
	write_list("classes", &views[VIEW_CLASS], diff, out);
	if (report->view->id == VIEW_PATH ||
	    (diff->before.capture->paths.len && diff->after.capture->paths.len))
		write_list("paths", &views[VIEW_PATH], diff, out);
	if (report->view->id != VIEW_CLASS && report->view->id != VIEW_PATH &&
	    report->view->id != VIEW_OWNER)
		write_list("groups", report->view, diff, out);
	fputs("\n}\n", out);
}
