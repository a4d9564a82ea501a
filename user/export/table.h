/* Columns of printable text, each as wide as its cells. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"

#define TABLE_MAX_COLUMNS 10

struct table {
	size_t columns;
	const char *alignment;
	VEC(char *) cells;
	bool wraps; /* its last column breaks at BREAK, where others are shortened */
};

/* `alignment` has an 'l' or an 'r' for each column. The first row added is the heading. */
struct table table_new(const char *alignment);

/* Cells that are NULL or left out are empty. */
#define table_add(table, ...) table_add_row(table, (const char *[TABLE_MAX_COLUMNS]){ __VA_ARGS__ })
void table_add_row(struct table *table, const char *const *cells);

/*
 * A column with nothing but "-" under its heading is left out. Unless `width` is 0, the last column
 * is shortened to fit it.
 */
void table_print(const struct table *table, size_t width, FILE *out);

/* How many lines table_print() will take. */
size_t table_lines(const struct table *table, size_t width);

void table_free(struct table *table);

#define autotable __attribute__((cleanup(table_free)))
