#include "export/table.h"

#include "base/text.h"
#include "export/wrap.h"

#define GAP 2
#define NARROWEST 12

struct table table_new(const char *alignment)
{
	return (struct table){ .columns = strlen(alignment), .alignment = alignment };
}

void table_add_row(struct table *table, const char *const *cells)
{
	for (size_t i = 0; i < table->columns; i++)
		vec_push(&table->cells, xstrdup(cells[i] ?: ""));
}

/* 0 for a column that says nothing. */
static size_t column_width(const struct table *table, size_t column)
{
	size_t width = 0;
	bool says_something = false;

	for (size_t i = column; i < table->cells.len; i += table->columns) {
		const char *cell = table->cells.items[i];

		width = MAX(width, text_columns(cell));
		says_something |= i >= table->columns && *cell && strcmp(cell, "-") != 0;
	}
	return says_something ? width : 0;
}

/* Returns the lines that it took. */
static size_t print_row(const struct table *table, char *const *cells, const size_t *widths,
			size_t width, FILE *out)
{
	size_t start = 0, printed = 0, lines = 1;

	for (size_t i = 0; i < table->columns; i++) {
		size_t limit = i == table->columns - 1 ? width : 0;
		size_t room =
			limit && !table->wraps ? MAX(limit, start + NARROWEST) - start : SIZE_MAX;
		autofree char *cell = text_shorten(cells[i], room);
		size_t used = text_columns(cell);
		size_t at = table->alignment[i] == 'r' ? start + widths[i] - used : start;
		struct margins margins = { printed, at, at + strspn(cell, " ") + GAP,
					   table->wraps ? limit : 0 };

		if (!widths[i])
			continue;
		if (used) {
			lines = wrap_write(cell, margins, out);
			printed = at + used;
		}
		start += widths[i] + GAP;
	}
	if (out)
		fputc('\n', out);
	return lines;
}

static size_t print_rows(const struct table *table, size_t width, FILE *out)
{
	size_t widths[TABLE_MAX_COLUMNS] = { 0 }, lines = 0;

	for (size_t i = 0; i < table->columns; i++)
		widths[i] = column_width(table, i);
	for (size_t i = 0; i < table->cells.len; i += table->columns)
		lines += print_row(table, &table->cells.items[i], widths, width, out);
	return lines;
}

void table_print(const struct table *table, size_t width, FILE *out)
{
	print_rows(table, width, out);
}

size_t table_lines(const struct table *table, size_t width)
{
	return print_rows(table, width, NULL);
}

void table_free(struct table *table)
{
	vec_for_each(cell, &table->cells)
		free(*cell);
	vec_free(&table->cells);
}
