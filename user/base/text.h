/*
 * Text from the target is modified UTF-8 at best, and any bytes at worst. These functions take it
 * as it came, or standard UTF-8, and return strings that the caller frees.
 */
#pragma once

#include "base/alloc.h"

/*
 * Valid UTF-8 with the same characters, for formats that have escapes of their own. What is not a
 * character becomes U+FFFD. It may hold NUL, hence *length.
 */
char *text_to_utf8(const char *raw, size_t *length) never_null;

/*
 * Valid UTF-8 that stays on its line and cannot drive a terminal: controls, line separators,
 * direction overrides, lone surrogates and the ASCII characters in `also` become \u001b, and stray
 * bytes \xff.
 */
char *text_escape(const char *raw, const char *also) never_null;

static inline char *text_printable(const char *raw)
{
	return text_escape(raw, "");
}

/* The most columns that a terminal will give to printable text. */
size_t text_columns(const char *text);

/* Printable text in at most `columns`, which is 3 or more, with "..." in place of its middle. */
char *text_shorten(const char *text, size_t columns) never_null;

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* For qsort, on pointers to text. */
static inline int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}
