/* Breaking lines between names, and never inside one. */
#pragma once

#include <stdio.h>

#include "base/base.h"

/* A space at which a line may break. Printable text has no tab of its own. */
#define BREAK "\t"

/* Turns each BREAK into a space, in place, and returns the text, which may be NULL. */
char *wrap_undo(char *text);

struct margins {
	size_t written; /* the columns that the line has already */
	size_t first; /* the column at which the text starts */
	size_t others; /* the indent of further lines */
	size_t width; /* 0 for lines of any length */
};

/*
 * Writes printable text without a last line end, and returns how many lines it took. A name too
 * long for its place goes to the next line, as far left as it needs. `out` may be NULL.
 */
size_t wrap_write(const char *text, struct margins margins, FILE *out);
