/* The table of a view's tree: share, size, objects and name. */
#include "base/text.h"
#include "base/units.h"
#include "export/outside.h"
#include "export/owner_words.h"
#include "export/table.h"
#include "export/text.h"
#include "export/wrap.h"
#include "model/names.h"

/* The heading and the total. */
#define FRAME_LINES 2
/* The bar, the share, the size, its margin and the objects. */
#define FIGURE_CELLS 5
/* What the figures take at most on a heap of under a billion objects. */
#define FIGURE_COLUMNS 31
#define FILE_COLUMNS 100
#define BAR_COLUMNS 10
#define BAR_MIN_TERMINAL 100
/* Kept for the largest classes, however long the names of their groups are. */
#define INLINE_MIN_COLUMNS 20
/* The holders above the paths: as many as explain this much of the heap, within reason. */
#define HOLDERS_PERCENT 80
#define MAX_HOLDERS 4
#define FEWEST_PATHS 5
/* Lines for what is held outside the heap. They come out of those for the holders and paths. */
#define MAX_FINDINGS 4
/* For each class, unless there are lines to spare. */
#define FIELDS_SHOWN 3

struct sheet {
	const struct report *report;
	struct table table;
	uint64_t whole_bytes; /* of all classes, whatever the focus */
	size_t columns; /* for names */
	size_t name_columns; /* after which the details start, in a table that wraps */
	bool has_bars, has_margins, has_details;
};

struct bar {
	char text[BAR_COLUMNS * sizeof("█")];
};

static struct bar draw_bar(const struct sheet *sheet, uint64_t bytes)
{
	static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	double share = bytes < sheet->whole_bytes ? (double)bytes / (double)sheet->whole_bytes : 1;
	unsigned eighths = bytes && sheet->has_bars ? (unsigned)(share * 8 * BAR_COLUMNS) : 0;
	struct bar bar;
	char *end = bar.text;

	for (; eighths >= 8; eighths -= 8)
		end = stpcpy(end, "█");
	stpcpy(end, ends[eighths]);
	return bar;
}

/* Where names are never cut, a long one must push only its own details aside. */
static void add_cells(struct sheet *sheet, const char *const figures[FIGURE_CELLS],
		      const char *name, const char *details)
{
	const char *cells[TABLE_MAX_COLUMNS] = { [FIGURE_CELLS] = name, details };
	size_t padding = sheet->name_columns - MIN(sheet->name_columns, text_columns(name));
	autofree char *both = xasprintf("%s%*s " BREAK "%s", name, (int)padding, "", details ?: "");

	memcpy(cells, figures, FIGURE_CELLS * sizeof(*figures));
	if (sheet->table.wraps && details)
		cells[FIGURE_CELLS] = both;
	table_add_row(&sheet->table, cells);
}

static void add_heading(struct sheet *sheet, const char *title, const char *details)
{
	bool wraps = sheet->report->view->needs_paths;

	sheet->table = table_new(details && !wraps ? "lrrrrll" : "lrrrrl");
	sheet->table.wraps = wraps;
	sheet->has_details = details;
	add_cells(sheet, (const char *[]){ "", "Share", "Size", "95% within", "Objects" }, title,
		  details);
}

static void add_line(struct sheet *sheet, const struct row *row, bool has_bar, const char *name,
		     const char *details)
{
	add_cells(sheet,
		  (const char *[]){ has_bar ? draw_bar(sheet, row->bytes).text : "",
				    show_share(row->bytes, sheet->whole_bytes).text,
				    show_size(row->bytes).text,
				    !sheet->has_margins ? "-" :
				    row->is_class	? text_show_margin(row->margin).text :
							  "",
				    show_count(row->instances).text },
		  name, details);
}

/* For bytes that are no part of the total. */
static void add_aside(struct sheet *sheet, const char *where, uint64_t bytes, const char *count,
		      const char *name, const char *details)
{
	add_cells(sheet, (const char *[]){ "", where, show_size(bytes).text, "-", count }, name,
		  details);
}

/* One line for the children from `shown` on. */
static void add_rest(struct sheet *sheet, const struct row *parent, size_t shown, int indent)
{
	size_t count = parent->children.len - shown;
	autofree char *name = xasprintf("%*s(%s more)", indent, "", show_count(count).text);
	struct row rest = { 0 };

	for (size_t i = shown; i < parent->children.len; i++) {
		rest.instances += parent->children.items[i].instances;
		rest.bytes += parent->children.items[i].bytes;
	}
	if (count)
		add_line(sheet, &rest, false, name, NULL);
}

static void add_classes(struct sheet *sheet, const struct row *parent, size_t shown, int indent)
{
	for (size_t i = 0; i < MIN(shown, parent->children.len); i++) {
		const struct row *class = &parent->children.items[i];
		autofree char *name = xasprintf("%*s%s", indent, "", class->name);

		add_line(sheet, class, true, name, NULL);
	}
}

static bool has_unreached(const struct capture *capture)
{
	return capture_has_scope(capture, "reachable") && capture->heap.unreached_bytes != UNKNOWN;
}

static size_t unreached_lines(const struct capture *capture)
{
	return has_unreached(capture) ? 1 + !!owner_words_notable_unreached(capture) : 0;
}

static void add_largest_unreached(struct sheet *sheet)
{
	const struct unreached *largest = owner_words_notable_unreached(sheet->report->capture);
	autofree char *words = largest ? wrap_undo(owner_words_unreached(largest)) : NULL;
	autofree char *both = largest ? xasprintf("dead, or missed: %s", words) : NULL;

	if (largest)
		add_aside(sheet, "", largest->bytes, "",
			  sheet->has_details ? "dead, or missed" : both,
			  sheet->has_details ? words : NULL);
}

static void add_total(struct sheet *sheet, const struct row *root)
{
	const struct capture *capture = sheet->report->capture;
	autofree char *both = xasprintf("not reached, %s", text_of_unreached(capture));

	add_line(sheet, root, false, capture->focus.pattern ? "total in focus" : "total", NULL);
	if (!has_unreached(capture))
		return;
	add_aside(sheet, "", capture->heap.unreached_bytes, "",
		  sheet->has_details ? "not reached" : both,
		  sheet->has_details ? text_of_unreached(capture) : NULL);
	add_largest_unreached(sheet);
}

/* Gives each group an equal part of the lines, and what a small one does not need to the others. */
static size_t lines_per_group(const struct row *root, const struct row *aside, size_t lines)
{
	for (size_t each = lines; each > 1; each--) {
		size_t needed = aside->children.len ? 1 + MIN(each, aside->children.len) : 0;

		vec_for_each(group, &root->children)
			needed += 1 + MIN(each, group->children.len);
		if (needed <= lines)
			return each;
	}
	return 1;
}

/* Groups with their largest classes below them. `aside` is a group that is no part of the total. */
static void add_outline(struct sheet *sheet, const struct row *root, const struct row *aside,
			size_t lines)
{
	size_t each = sheet->report->top ?: lines_per_group(root, aside, lines);

	vec_for_each(group, &root->children) {
		add_line(sheet, group, true, group->name, NULL);
		add_classes(sheet, group, each, 2);
	}
	add_total(sheet, root);
	if (aside->children.len) {
		add_line(sheet, aside, true, aside->name, NULL);
		add_classes(sheet, aside, each, 2);
	}
}

/* "byte[] 61%, String 20%": as many as fit, and at least one. */
static char *list_largest(const struct row *group, size_t columns)
{
	char *list = xstrdup("");

	vec_for_each(class, &group->children) {
		char *longer = xasprintf("%s%s%s %s", list, *list ? ", " : "",
					 class_simple_name(class->name),
					 show_share(class->bytes, group->bytes).text);

		if (*list &&
		    (text_columns(longer) > columns || class->bytes < group->bytes / 100)) {
			free(longer);
			break;
		}
		free(list);
		list = longer;
	}
	return list;
}

static size_t name_limit(const struct sheet *sheet)
{
	return sheet->report->columns ? sheet->columns - INLINE_MIN_COLUMNS : SIZE_MAX;
}

/* What a trace names is never cut. */
static char *group_name(const struct sheet *sheet, const struct row *group)
{
	if (sheet->report->view->needs_paths)
		return text_row_name(sheet->report, group, name_limit(sheet));
	return text_shorten(group->name, name_limit(sheet));
}

/* Groups on a line each, with their largest classes beside them. */
static void add_groups(struct sheet *sheet, const char *title, const struct row *root, size_t shown)
{
	autotexts text_list names = { 0 };

	sheet->name_columns = strlen("total in focus");
	for (size_t i = 0; i < shown; i++) {
		vec_push(&names, group_name(sheet, &root->children.items[i]));
		sheet->name_columns = MAX(sheet->name_columns,
					  MIN(name_limit(sheet), text_columns(*vec_last(&names))));
	}
	add_heading(sheet, title, "Largest classes");
	for (size_t i = 0; i < shown; i++) {
		const struct row *group = &root->children.items[i];
		size_t taken = MAX(sheet->name_columns, text_columns(names.items[i])) + 2;
		autofree char *largest =
			list_largest(group, sheet->columns - MIN(taken, sheet->columns));

		add_line(sheet, group, true, names.items[i], largest);
	}
	add_rest(sheet, root, shown, 0);
	add_total(sheet, root);
}

/* Returns the lines that it took, with the gap below. */
static size_t write_roots(struct sheet *sheet, FILE *out)
{
	const struct capture *capture = sheet->report->capture;
	/* Where there are owners they tell of these, and the paths need the lines. */
	findings outside = outside_findings(capture, capture->retained.len ? 0 : MAX_FINDINGS);
	autorow struct row root = { 0 };
	uint64_t explained = 0;
	size_t shown = 0, lines;

	view_roots(capture, &root);
	while (shown < MIN(root.children.len, MAX_HOLDERS - outside.len / 3) &&
	       (double)explained * 100 < (double)root.bytes * HOLDERS_PERCENT)
		explained += root.children.items[shown++].bytes;
	shown += shown + 1 == root.children.len;
	add_groups(sheet, "Holder", &root, shown);
	vec_for_each(finding, &outside) {
		autofree char *holder = group_name(sheet, &(struct row){ finding->holder });

		add_aside(sheet, finding->where, finding->bytes, show_count(finding->count).text,
			  holder, finding->what);
	}
	findings_free(&outside);
	lines = table_lines(&sheet->table, sheet->report->columns) + 1;
	table_print(&sheet->table, sheet->report->columns, out);
	table_free(&sheet->table);
	fputc('\n', out);
	return lines;
}

static void add_paths(struct sheet *sheet, const struct row *root, size_t count)
{
	autovec path_lines paths = { 0 };

	text_list_paths(sheet->report, root, count, sheet->columns, &paths);
	add_heading(sheet, "Path", NULL);
	vec_for_each(path, &paths) {
		add_line(sheet, path->row, true, path->text, NULL);
		free(path->text);
	}
}

static void add_held_class(struct sheet *sheet, const struct row *class, size_t fields)
{
	autofree char *name = text_row_name(sheet->report, class, sheet->columns);
	/* One more field says more than a line for the rest. */
	size_t shown = class->children.len <= fields + 1 ? class->children.len : fields;

	add_line(sheet, class, true, name, NULL);
	for (size_t i = 0; i < shown; i++) {
		autofree char *field =
			text_row_name(sheet->report, &class->children.items[i], sheet->columns - 2);
		autofree char *indented = xasprintf("  %s", field);

		add_line(sheet, &class->children.items[i], true, indented, NULL);
	}
	add_rest(sheet, class, shown, 2);
}

/* More than FIELDS_SHOWN only if all classes then fit in `lines`. */
static size_t fields_per_class(const struct row *root, size_t lines)
{
	for (size_t fields = lines; fields > FIELDS_SHOWN; fields--) {
		size_t needed = 0;

		vec_for_each(class, &root->children)
			needed += 1 + MIN(class->children.len, fields + 1);
		if (needed <= lines)
			return fields;
	}
	return FIELDS_SHOWN;
}

/* `count` is of the lines for classes and their fields together, unless the user has set --top. */
static void add_holders(struct sheet *sheet, const struct row *root, size_t count)
{
	size_t top = MIN(sheet->report->top, SIZE_MAX - 1), shown = 0;
	size_t fields = top ?: fields_per_class(root, count);

	add_heading(sheet, sheet->report->view->title, NULL);
	vec_for_each(class, &root->children) {
		size_t lines = 1 + MIN(class->children.len, fields + 1);

		if (top ? shown == top : shown && lines > count)
			break;
		add_held_class(sheet, class, fields);
		count -= MIN(count, lines);
		shown++;
	}
	add_rest(sheet, root, shown, 0);
	add_total(sheet, root);
}

/* Names may wrap, so it takes rows away until the table fits. */
static void add_fitted(struct sheet *sheet, const struct row *root, size_t lines,
		       void (*add)(struct sheet *sheet, const struct row *root, size_t count))
{
	for (size_t count = lines;; count--) {
		add(sheet, root, sheet->report->top ?: count);
		if (sheet->report->top || count <= 1 ||
		    table_lines(&sheet->table, sheet->report->columns) <= lines)
			return;
		table_free(&sheet->table);
	}
}

static void add_view(struct sheet *sheet, const struct row *root, size_t lines)
{
	const struct report *report = sheet->report;
	enum view_id view = report->view->id;
	size_t groups = root->children.len, shown = text_rows_to_show(report, groups, lines);
	autorow struct row hashed = { .name = xstrdup("with an identity hash, in any state") };

	if (view == VIEW_CLASS) {
		add_heading(sheet, report->view->title, NULL);
		add_classes(sheet, root, shown, 0);
		add_rest(sheet, root, shown, 0);
		add_total(sheet, root);
	} else if (view == VIEW_PACKAGE) {
		add_groups(sheet, report->view->title, root, shown);
	} else if (view == VIEW_AGE && !report->top && 3 * groups > lines) {
		add_groups(sheet, report->view->title, root, groups);
	} else {
		add_heading(sheet, report->view->title, NULL);
		if (view == VIEW_LOCK_STATE)
			view_hashed(report->capture, &hashed);
		add_outline(sheet, root, &hashed, lines);
	}
}

static void write_rows(const struct report *report, size_t lines, FILE *out)
{
	struct sheet sheet = { .report = report, .has_bars = report->columns >= BAR_MIN_TERMINAL };
	size_t taken = FIGURE_COLUMNS + (sheet.has_bars ? BAR_COLUMNS + 2 : 0);
	autorow struct row root = { 0 };

	report->view->build(report->capture, &root);
	sheet.has_margins =
		report->view->id == VIEW_CLASS && capture_has_intervals(report->capture);
	sheet.whole_bytes = root.bytes + report->capture->focus.excluded_bytes;
	sheet.columns =
		MAX(report->columns ?: FILE_COLUMNS, taken + 2UL * INLINE_MIN_COLUMNS) - taken;
	if (report->view->id == VIEW_PATH) {
		size_t fewest = 1 + (capture_has_process(report->capture) ? 2 : FEWEST_PATHS);

		taken = write_roots(&sheet, out);
		text_simplify_paths(report, &root);
		add_fitted(&sheet, &root, MAX(lines, taken + fewest) - taken, add_paths);
	} else if (report->view->id == VIEW_HOLDER) {
		add_fitted(&sheet, &root, lines, add_holders);
	} else {
		add_view(&sheet, &root, lines - FRAME_LINES - unreached_lines(report->capture));
	}
	table_print(&sheet.table, report->columns, out);
	table_free(&sheet.table);
}

void text_write_rows(const struct report *report, size_t lines, FILE *out)
{
	struct report of_paths = *report;
	struct capture weighed;
	bool has_estimates = false;

	if (!report->view->is_outside_heap)
		return write_rows(report, lines, out);
	weighed = outside_weighed(report->capture, view_buffer_kind(report->view));
	vec_for_each(owner, &report->capture->owners)
		has_estimates |=
			report->view->id == VIEW_DIRECT && owner->native_kind == NATIVE_ZLIB;
	of_paths.capture = &weighed;
	of_paths.view = &views[VIEW_PATH];
	fputs(report->view->id == VIEW_DIRECT ?
		      "What direct buffers and other objects have outside the heap:\n" :
		      "What mapped buffers have outside the heap:\n",
	      out);
	if (has_estimates)
		fputs("The figures of Deflaters and Inflaters are estimates.\n", out);
	write_rows(&of_paths, lines - 1 - has_estimates, out);
	vec_free(&weighed.paths);
}
