#include "model/histogram_text.h"

#include <ctype.h>

#include "base/text.h"

#define DIGITS "0123456789"
/* A class's name has at most 64 KiB. */
#define MAX_LINE_BYTES (80 * KIB)
/* No terminal or mail program wraps at fewer. */
#define LEAST_WIDTH 40

/* The bytes that the space at this place takes, or 0 if it is none. */
static size_t space_bytes(const char *at, bool follows_ascii)
{
	static const char *const no_break[] = { "\xc2\xa0", "\xe2\x80\x87", "\xe2\x80\xaf" };

	if ((unsigned char)*at < 0x80)
		return *at == '\t';
	for (size_t i = 0; i < ARRAY_SIZE(no_break); i++)
		if (text_starts_with(at, no_break[i]))
			return strlen(no_break[i]);
	/* As Windows-1252 has it. */
	return follows_ascii && *at == '\xa0';
}

void histogram_text_prepare(char *text)
{
	char *to = text;

	for (const char *at = text; *at; to++) {
		size_t space = space_bytes(at, to == text || (unsigned char)to[-1] < 0x80);

		if (space || *at == '\r') {
			at += space ?: 1 + (at[1] == '\n');
			*to = space ? ' ' : '\n';
		} else {
			*to = *at++;
		}
	}
	*to = '\0';
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

/* Takes a word of digits, and the spaces around it. */
static bool take_number(const char **text, uint64_t *number)
{
	const char *start = skip_spaces(*text), *end = start + strspn(start, DIGITS);

	if (end == start || (*end && *end != ' '))
		return false;
	*number = strtoull(start, NULL, 10);
	*text = skip_spaces(end);
	return true;
}

/* The next "12:" that is no part of a time, such as "12:30:" or "7.610:". NULL if there is none. */
static const char *find_rank(const char *line, const char *from)
{
	while (*(from += strcspn(from, DIGITS))) {
		const char *end = from + strspn(from, DIGITS);

		if (end[0] == ':' && (end[1] == ' ' || !end[1]) && end - from < 10 &&
		    (from == line || strchr(" >|]", from[-1]) ||
		     (from[-1] == ':' && from - line > 1 && !isdigit((unsigned char)from[-2]))))
			return from;
		from = end;
	}
	return NULL;
}

/* Drops its module, " (java.base@21.0.10)", or as much of that as the line has. */
static const char *trim_name(char *name)
{
	char *open = strrchr(name, '('), *close = open ? strchr(open, ')') : NULL;
	char *end =
		open && (open == name || open[-1] == ' ') && (!close || !*skip_spaces(close + 1)) ?
			open :
			strchr(name, '\0');

	while (end > name && end[-1] == ' ')
		end--;
	*end = '\0';
	return name;
}

static bool take_figures(const char **text, struct histogram_line *line)
{
	return take_number(text, &line->instances) && take_number(text, &line->bytes);
}

/* Without a rank, a row is known by its end: two numbers that objects can have, and one word. */
static const char *find_figures(const char *text, struct histogram_line *line, const char **name)
{
	for (const char *word = skip_spaces(text); *word;
	     word = skip_spaces(strchrnul(word, ' '))) {
		const char *after;

		*name = word;
		if (!take_figures(name, line) || isdigit((unsigned char)**name))
			continue;
		after = skip_spaces(strchrnul(*name, ' '));
		if ((!*after || *after == '(') && line->instances && line->bytes % 8 == 0 &&
		    line->bytes / 8 >= line->instances)
			return word;
	}
	return NULL;
}

static bool is_total(const char *text, struct histogram_line *line)
{
	const char *rest = strstr(text, "Total");

	if (!rest || (rest > text && isalnum((unsigned char)rest[-1])))
		return false;
	rest += strlen("Total") + (rest[strlen("Total")] == ':');
	return take_figures(&rest, line) && !isalnum((unsigned char)*rest);
}

/* A row's name is all the rest of the text. Returns where the row starts, after any prefix. */
static const char *parse(const char *text, struct histogram_line *line)
{
	const char *start, *rest;

	*line = (struct histogram_line){ LINE_OTHER, line->number, UNKNOWN, .name = "" };
	if (strstr(text, "#instances")) {
		line->kind = LINE_HEADING;
		return text;
	}
	for (start = text; (start = find_rank(text, start)); start = strchr(start, ':')) {
		line->rank = strtoull(start, NULL, 10);
		rest = skip_spaces(strchr(start, ':') + 1);
		line->kind = !*rest			   ? LINE_PID :
			     isdigit((unsigned char)*rest) ? LINE_BROKEN_ROW :
							     LINE_OTHER;
		if (take_figures(&rest, line)) {
			line->kind = LINE_ROW;
			line->name = rest;
			return start;
		}
	}
	if (is_total(text, line)) {
		line->kind = LINE_TOTAL;
	} else if (line->kind == LINE_OTHER && (start = find_figures(text, line, &rest))) {
		line->kind = LINE_ROW;
		line->rank = UNKNOWN;
		line->name = rest;
	}
	return start ?: text;
}

/* Without its end. What is too long for a row is left out. The caller frees it. */
static never_null char *line_at(const char *text)
{
	size_t length = strcspn(text, "\n");

	return xasprintf("%.*s", length > MAX_LINE_BYTES ? 0 : (int)length, text);
}

static const char *line_after(const char *text)
{
	text = strchrnul(text, '\n');
	return text + !!*text;
}

/* Most lines of a log can be passed over without a copy. */
static bool may_matter(const char *text)
{
	return strcspn(text, DIGITS "#\n") < strcspn(text, "\n");
}

static size_t count_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

size_t histogram_text_width(const char *text)
{
	size_t width = LEAST_WIDTH;

	for (; *text; text = line_after(text)) {
		autofree char *copy =
			strcspn(text, "\n") > width && may_matter(text) ? line_at(text) : NULL;
		struct histogram_line line = { 0 };

		if (copy)
			parse(copy, &line);
		if (line.kind == LINE_ROW || line.kind == LINE_BROKEN_ROW)
			width = MAX(width, count_characters(copy));
	}
	return width;
}

/* What follows the prefix in a line that has the same, but for its digits; else the whole line. */
static const char *after_prefix(const char *text, const char *prefix, size_t length)
{
	while (length && prefix[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length; i++)
		if (text[i] != prefix[i] &&
		    !(isdigit((unsigned char)text[i]) && isdigit((unsigned char)prefix[i])))
			return text;
	return length ? skip_spaces(text + length) : text;
}

/* One word, and perhaps a module after it. */
static bool may_end_name(const char *text)
{
	const char *after = skip_spaces(strchrnul(text, ' '));

	return *text && *text != '(' && (!*after || *after == '(');
}

/*
 * A terminal breaks a line anywhere, once it is full. A mail program moves a whole word to the
 * next. Returns the two as one, or NULL if `next` does not go on with `text`.
 */
static char *join(const char *text, bool is_full, const char *next)
{
	struct histogram_line first = { 0 }, second = { 0 }, both = { 0 };
	const char *start = parse(text, &first), *rest = after_prefix(next, text, start - text);
	char *joined;

	parse(next, &second);
	if (second.kind == LINE_HEADING || (second.kind == LINE_ROW && second.rank != UNKNOWN))
		return NULL;
	if (first.kind == LINE_ROW && *first.name)
		return is_full && second.kind == LINE_OTHER && !strchr(first.name, ' ') &&
				       may_end_name(rest) ?
			       xasprintf("%s%s", text, rest) :
			       NULL;
	if (!is_full && first.kind == LINE_ROW)
		return second.kind == LINE_OTHER && may_end_name(skip_spaces(rest)) ?
			       xasprintf("%s %s", text, rest) :
			       NULL;
	joined = is_full ? xasprintf("%s%s", text, rest) : NULL;
	if (joined)
		parse(joined, &both);
	if (both.kind >= LINE_ROW)
		return joined;
	free(joined);
	return NULL;
}

bool histogram_reader_next(struct histogram_reader *reader, struct histogram_line *line)
{
	const char *last;
	char *longer;

	for (; *reader->next && !may_matter(reader->next); reader->line_count++)
		reader->next = line_after(reader->next);
	if (!*reader->next)
		return false;
	longer = line_at(reader->next);
	line->number = reader->line_count + 1;
	do {
		autofree char *next = NULL;

		free(reader->joined);
		reader->joined = longer;
		last = reader->next;
		reader->next = line_after(last);
		reader->line_count++;
		next = line_at(reader->next);
		longer = *next && strlen(reader->joined) < MAX_LINE_BYTES ?
				 join(reader->joined, strcspn(last, "\n") >= reader->width, next) :
				 NULL;
	} while (longer);
	parse(reader->joined, line);
	line->is_unended = !strchr(last, '\n');
	if (*line->name)
		line->name = trim_name((char *)line->name);
	return true;
}
