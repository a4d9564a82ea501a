/* `--by waste` as text: the largest savings, each with its cure. */
#include "export/table.h"
#include "export/text.h"
#include "export/waste_words.h"

static void add_waste(struct table *table, const struct waste *waste, uint64_t whole_bytes)
{
	autofree char *headline = waste_words_headline(waste), *cure = waste_words_cure(waste);
	autofree char *indented = xasprintf("  %s", cure);

	table_add(table, show_size(waste->bytes).text, show_share(waste->bytes, whole_bytes).text,
		  headline);
	table_add(table, NULL, NULL, indented);
}

static struct table draw(const struct capture *capture, size_t shown)
{
	uint64_t whole = capture_total(capture).bytes + capture->focus.excluded_bytes;
	uint64_t total = waste_total(&capture->waste), rest = total;
	autofree char *more = xasprintf("%s more (--top all shows them)",
					show_count(capture->waste.all.len - shown).text);
	autofree char *sum =
		xasprintf("total%s, of %s that is reachable",
			  capture->focus.pattern ? " in focus" : "", show_size(whole).text);
	struct table table = table_new("rrl");

	table.wraps = true;
	table_add(&table, "Saves", "Share", "Field, and what to change");
	for (size_t i = 0; i < shown; i++) {
		add_waste(&table, &capture->waste.all.items[i], whole);
		rest -= capture->waste.all.items[i].bytes;
	}
	if (shown < capture->waste.all.len)
		table_add(&table, show_size(rest).text, show_share(rest, whole).text, more);
	table_add(&table, show_size(total).text, show_share(total, whole).text, sum);
	return table;
}

void text_write_waste(const struct report *report, size_t lines, FILE *out)
{
	size_t width = report->columns ?: PROSE_COLUMNS;

	for (size_t shown = MIN(report->capture->waste.all.len, report->top ?: lines);; shown--) {
		autotable struct table table = draw(report->capture, shown);

		if (report->top || shown <= 1 || table_lines(&table, width) <= lines)
			return table_print(&table, width, out);
	}
}
