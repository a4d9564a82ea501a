/* Two captures as a page. page/diff.js draws it. */
#include "export/html_diff.h"

#include "export/html_owners.h"
#include "export/html_page.h"
#include "export/html_tree.h"
#include "model/json_memory.h"

static json_t *json_of_side(const struct diff_side *side)
{
	const struct capture *capture = side->capture;

	return json_pack(
		"{so so so so}", "file", json_of_text(side->name), "time",
		json_of_time(capture->time_ns), "jvm", json_of_jvm(&capture->jvm), "memory",
		capture_has_process(capture) ? json_of_memory(&capture->memory) : json_null());
}

static json_t *json_of_head(const struct report *report, const struct diff *diff)
{
	const struct capture *after = diff->after.capture;

	return json_pack(
		"{ss sb ss so so so so so so so}", "kind", "diff", "is_served", report->is_served,
		"view", report->view->name, "scope", json_of_text(after->quality.scope), "time",
		json_of_time(after->time_ns), "jvm", json_of_jvm(&after->jvm), "before",
		json_of_side(&diff->before), "after", json_of_side(&diff->after), "focus",
		json_of_text(after->focus.pattern), "warnings", json_of_notes(&diff->warnings));
}

static void put_comparison(struct html_trees *trees, const struct view *view,
			   const struct diff *diff)
{
	struct row root = { 0 };

	view_compare(view->build_flame ?: view->build, diff, &root);
	html_put_rows(trees, view->name, &root);
}

void html_write_diff(const struct report *report, const struct diff *diff, FILE *out)
{
	FILE *data = html_open(out);
	struct html_trees trees = { data, .is_diff = true };

	html_put_line(json_of_head(report, diff), data);
	if (report->view->id == VIEW_OWNER)
		html_put_owner_changes(diff, data);
	put_comparison(&trees, &views[VIEW_CLASS], diff);
	put_comparison(&trees, report->view, diff);
	html_trees_end(&trees);
	html_close(data, out);
}
