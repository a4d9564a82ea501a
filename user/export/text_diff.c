/* What grew and what shrank, on one screen. */
#include "base/text.h"
#include "base/units.h"
#include "export/table.h"
#include "export/text.h"

/* Less the two sides, a gap, the heading and the total. Warnings come on top. */
#define ROW_LINES 15
#define MEMORY_LINES 4
#define FIGURE_COLUMNS 46
#define FILE_COLUMNS 110

struct change text_show_change(uint64_t before, uint64_t after, struct figure (*show)(uint64_t))
{
	struct change change;

	snprintf(change.text, sizeof(change.text), "%s%s",
		 after > before ? "+" :
		 after < before ? "-" :
				  "",
		 show(MAX(before, after) - MIN(before, after)).text);
	return change;
}

/* `sampled` is the diff, if the row is to show how much of its change may be chance. */
static void add_line(struct table *table, const struct row *row, const char *name,
		     const struct diff *sampled)
{
	table_add(table, text_show_change(row->before_bytes, row->bytes, show_size).text,
		  sampled ? text_show_margin(row_growth_margin(row, sampled)).text : "-",
		  text_show_change(row->before_instances, row->instances, show_count).text,
		  show_size(row->before_bytes).text, show_size(row->bytes).text, name);
}

static int most_growth_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(row_growth(b), row_growth(a)) ?: strcmp(a->name, b->name);
}

/* The largest changes either way, then one line for all the rest. */
static void add_rows(struct table *table, const struct report *report, const struct diff *diff,
		     struct row *root, size_t lines)
{
	bool has_margins = report->view->id == VIEW_CLASS && diff_has_intervals(diff);
	size_t changed = 0, shown;
	struct row rest = *root;

	vec_for_each(row, &root->children)
		changed += row->weight > 0;
	shown = text_rows_to_show(report, changed, lines);
	if (shown)
		qsort(root->children.items, shown, sizeof(struct row), most_growth_first);
	for (size_t i = 0; i < shown; i++)
		add_line(table, &root->children.items[i], root->children.items[i].name,
			 has_margins ? diff : NULL);
	if (shown < root->children.len) {
		autofree char *name =
			xasprintf("(%s %s)", show_count(root->children.len - shown).text,
				  shown < changed ? "more" : "unchanged");

		rest.children.len = shown;
		rest = row_own(&rest);
		add_line(table, &rest, name, NULL);
	}
}

static void add_paths(struct table *table, const struct report *report, struct row *root,
		      size_t lines)
{
	size_t columns = MAX(report->columns ?: FILE_COLUMNS, FIGURE_COLUMNS) - FIGURE_COLUMNS;
	autovec path_lines paths = { 0 };

	table->wraps = true;
	text_simplify_paths(report, root);
	text_list_paths(report, root, report->top ?: lines, columns, &paths);
	vec_for_each(path, &paths) {
		add_line(table, path->row, path->text, NULL);
		free(path->text);
	}
}

static void write_side(const char *label, const struct diff_side *side, size_t columns, FILE *out)
{
	autofree char *name = text_printable(side->name);

	fputs(label, out);
	if (side->capture->jvm.collector)
		text_write_jvm(&side->capture->jvm, side->capture->time_ns,
			       columns - MIN(columns, strlen(label)), out);
	else
		fprintf(out, "%s\n", name);
}

/* A histogram has none. Returns how many lines it wrote. */
static size_t write_clocks(const char *before, const char *after, FILE *out)
{
	autofree char *first = text_printable(before ?: "unknown"),
		      *second = text_printable(after ?: "unknown");
	bool differ = strcmp(first, second) != 0;

	if (!before && !after)
		return 0;
	fprintf(out, "Clock:  %s%s%s\n", first, differ ? ", then " : "", differ ? second : "");
	return 1;
}

static void write_changes(const struct report *report, const struct diff *diff, size_t lines,
			  FILE *out)
{
	autotable struct table table = table_new("rrrrrl");
	autorow struct row root = { 0 };

	view_compare(report->view->build, diff, &root);
	table_add(&table, "Growth", "95% within",
		  report->view == &text_view_metaspace ? "Loaders" : "Objects", "Before", "After",
		  report->view->title);
	if ((report->view->needs_paths && !capture_is_of_allocations(diff->after.capture)) ||
	    report->view->id == VIEW_STACK)
		add_paths(&table, report, &root, lines);
	else
		add_rows(&table, report, diff, &root, lines);
	add_line(&table, &root,
		 diff->after.capture->focus.pattern && report->view != &text_view_metaspace ?
			 "total in focus" :
			 "total",
		 NULL);
	fputc('\n', out);
	table_print(&table, report->columns, out);
}

void text_write_diff(const struct report *report, const struct diff *diff, FILE *out)
{
	const struct capture *before = diff->before.capture, *after = diff->after.capture;
	struct report of_metaspace = *report;
	size_t lines = ROW_LINES;

	write_side("Before: ", &diff->before, report->columns, out);
	write_side("After:  ", &diff->after, report->columns, out);
	if (!before->quality.source && !after->quality.source)
		lines -= write_clocks(before->quality.clock, after->quality.clock, out);
	if (capture_has_process(before) && capture_has_process(after)) {
		text_write_memory_diff(&before->memory, &after->memory, out);
		lines -= MEMORY_LINES;
	}
	if (report->view->id == VIEW_LOADER &&
	    MAX(before->loaders.items->metaspace, after->loaders.items->metaspace) != UNKNOWN) {
		of_metaspace.view = &text_view_metaspace;
		lines = lines / 2 - 1;
		write_changes(&of_metaspace, diff, lines, out);
	}
	if (report->view->id == VIEW_OWNER)
		text_write_owner_changes(report, diff, lines, out);
	else
		write_changes(report, diff, lines, out);
	if (!diff->warnings.len || report->omits_warnings)
		return;
	fputc('\n', out);
	vec_for_each(warning, &diff->warnings) {
		autofree char *paragraph = xasprintf("Warning: %s", warning->text);

		text_write_paragraph(paragraph, report->columns, out);
	}
}
