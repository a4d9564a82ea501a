#include "export/table.h"

#include "base/text.h"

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

static void print_row(const struct table *table, char *const *cells, const size_t *widths,
		      size_t width, FILE *out)
{
	size_t start = 0, printed = 0;

	for (size_t i = 0; i < table->columns; i++) {
		bool must_fit = width && i == table->columns - 1;
		size_t room = must_fit ? MAX(width, start + NARROWEST) - start : SIZE_MAX;
		autofree char *cell = text_shorten(cells[i], room);
		size_t used = text_columns(cell);
		size_t at = table->alignment[i] == 'r' ? start + widths[i] - used : start;

		if (!widths[i])
			continue;
		if (used) {
			fprintf(out, "%*s%s", (int)(at - printed), "", cell);
			printed = at + used;
		}
		start += widths[i] + GAP;
	}
	fputc('\n', out);
}

void table_print(const struct table *table, size_t width, FILE *out)
{
	size_t widths[TABLE_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < table->columns; i++)
		widths[i] = column_width(table, i);
	for (size_t i = 0; i < table->cells.len; i += table->columns)
		print_row(table, &table->cells.items[i], widths, width, out);
}

void table_free(struct table *table)
{
	vec_for_each(cell, &table->cells)
		free(*cell);
	vec_free(&table->cells);
}
