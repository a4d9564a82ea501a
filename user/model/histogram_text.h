/* Finds the lines of class histograms in a log, a mail or a terminal's scrollback. */
#pragma once

#include "base/base.h"

enum histogram_line_kind {
	LINE_OTHER,
	LINE_PID,
	LINE_HEADING,
	LINE_ROW,
	LINE_BROKEN_ROW, /* it has a rank, but not what follows one */
	LINE_TOTAL,
};

struct histogram_line {
	enum histogram_line_kind kind;
	size_t number; /* in the text; of its first, if it was wrapped */
	uint64_t rank; /* or the pid; UNKNOWN for a row without one */
	uint64_t instances, bytes;
	const char *name; /* without its module. It lasts until the next line, and may be empty. */
	bool is_unended; /* the text ends within it */
};

/* All zeroes, but for `next`, is one at the start of a text that histogram_text_prepare() has had.
 */
struct histogram_reader {
	const char *next;
	size_t width; /* from histogram_text_width() */
	size_t line_count;
	char *joined;
};

/* Makes every line end a line feed, and every kind of space a plain one. Twice does no harm. */
void histogram_text_prepare(char *text);

/* The columns at which the text is wrapped, if it is. */
size_t histogram_text_width(const char *text);

/* False after the last. */
bool histogram_reader_next(struct histogram_reader *reader, struct histogram_line *line);

static inline void histogram_reader_free(struct histogram_reader *reader)
{
	free(reader->joined);
}
