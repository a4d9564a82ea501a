/* The owners that grew or shrank. */
#include "export/native_words.h"
#include "export/owner_words.h"
#include "export/table.h"
#include "export/text.h"
#include "export/wrap.h"
#include "model/owner_diff.h"

/* By default, a change is shown if the largest is no more than this many times as large. */
#define LARGEST_TIMES 50
/* Of the three sizes, with their gaps and the indent of what is said about an owner. */
#define FIGURE_COLUMNS 36
/* The heading and the total. */
#define FRAME_LINES 2

struct sheet {
	const struct diff *diff;
	const struct owner_diff *owners;
	size_t width;
};

static void add_sizes(struct table *table, uint64_t before, uint64_t after, const char *text)
{
	table_add(table, text_show_change(before, after, show_size).text, show_size(before).text,
		  show_size(after).text, text);
}

static void add_detail(struct table *table, char *text)
{
	autofree char *line = xasprintf("  %s", text);

	if (*text)
		table_add(table, NULL, NULL, NULL, line);
	free(text);
}

/* Returns whether it has shown the owner's bytes in the heap. */
static bool add_change(const struct sheet *sheet, struct table *table,
		       const struct owner_change *change)
{
	const struct capture_owner *owner =
		change->after.native_bytes > change->before.native_bytes ? change->after_owner :
									   change->before_owner;
	autofree char *name = owner_words_name(change->name);
	autofree char *native =
		xasprintf("%s:" BREAK "%s," BREAK "not in the total", name,
			  owner ? native_words_kind(owner->native_kind) : "native memory");
	size_t room = sheet->width - MIN(sheet->width, FIGURE_COLUMNS);
	int64_t in_heap = llabs(owner_heap_growth(change)),
		outside = llabs(owner_native_growth(change));
	int64_t least = MIN((int64_t)sheet->owners->least_bytes, MAX(in_heap, outside));

	if (outside && outside >= least)
		add_sizes(table, change->before.native_bytes, change->after.native_bytes, native);
	if (in_heap >= least)
		add_sizes(table, change->before.bytes, change->after.bytes, name);
	add_detail(table, owner_words_change(change));
	add_detail(table, owner_words_path(owner_of_change(change), room, room + room / 2));
	return in_heap >= least;
}

static char *describe_rest(const struct sheet *sheet, size_t shown)
{
	size_t changed = 0;

	for (size_t i = shown; i < sheet->owners->changes.len; i++)
		changed += sheet->owners->changes.items[i].has_changed;
	if (changed)
		return xasprintf("the rest," BREAK "with %s smaller change%s",
				 show_count(changed).text, changed == 1 ? "" : "s");
	return xasprintf("no %sowner changed" BREAK "by %s or more", shown ? "other " : "",
			 show_size(sheet->owners->least_bytes).text);
}

static struct table draw(const struct sheet *sheet, size_t shown)
{
	const struct diff *diff = sheet->diff;
	uint64_t before = diff->before.bytes, after = diff->after.bytes;
	autofree char *rest = describe_rest(sheet, shown);
	struct table table = table_new("rrrl");

	table.wraps = true;
	table_add(&table, "Growth", "Before", "After", "Owner");
	for (size_t i = 0; i < shown; i++) {
		const struct owner_change *change = &sheet->owners->changes.items[i];

		if (!add_change(sheet, &table, change))
			continue;
		before -= change->before.bytes;
		after -= change->after.bytes;
	}
	add_sizes(&table, before, after, rest);
	add_sizes(&table, diff->before.bytes, diff->after.bytes,
		  diff->after.capture->focus.pattern ? "total in focus" : "total");
	return table;
}

static size_t count_to_show(const struct owner_diff *owners, size_t top)
{
	size_t count = 0;

	vec_for_each(change, &owners->changes) {
		uint64_t bytes = owner_movement(change);
		bool matters = change->has_changed &&
			       bytes >= owner_movement(owners->changes.items) / LARGEST_TIMES;

		if (top ? count == top || !bytes : !matters)
			break;
		count++;
	}
	return count;
}

void text_write_owner_changes(const struct report *report, const struct diff *diff, size_t lines,
			      FILE *out)
{
	autoownerdiff struct owner_diff owners = owner_diff_of(diff);
	struct sheet sheet = { diff, &owners, report->columns ?: PROSE_COLUMNS };
	size_t shown = MIN(count_to_show(&owners, report->top), report->top ?: lines);
	autotable struct table table = draw(&sheet, shown);

	while (!report->top && shown > 1 &&
	       table_lines(&table, sheet.width) > lines + FRAME_LINES) {
		table_free(&table);
		table = draw(&sheet, --shown);
	}
	fputc('\n', out);
	table_print(&table, sheet.width, out);
}
