#include "base/text.h"

#include <stdio.h>

#define NOT_A_CHARACTER UINT32_MAX
#define REPLACEMENT 0xfffd

static bool is_surrogate(uint32_t code)
{
	return code >= 0xd800 && code <= 0xdfff;
}

/* One sequence of 1 to 4 bytes. A byte that starts none is consumed alone. */
static uint32_t decode_sequence(const char **text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*text)++;
	int length = __builtin_clz(~((uint32_t)bytes[0] << 24));
	uint32_t code = bytes[0] & (0x7f >> length);

	if (length == 0)
		return code;
	if (length == 1 || length > 4)
		return NOT_A_CHARACTER;
	for (int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return NOT_A_CHARACTER;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	/* The JVM writes NUL in two bytes. No other overlong form is text. */
	if (code > 0x10ffff || (code < smallest[length] && !(code == 0 && length == 2)))
		return NOT_A_CHARACTER;
	*text += length - 1;
	return code;
}

/* The JVM writes a character beyond U+FFFF as two surrogates of three bytes each. */
static uint32_t decode(const char **text)
{
	uint32_t code = decode_sequence(text), low;
	const char *next = *text;

	if (code < 0xd800 || code > 0xdbff)
		return code;
	low = decode_sequence(&next);
	if (low < 0xdc00 || low > 0xdfff)
		return code;
	*text = next;
	return 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
}

static char *encode(char *out, uint32_t code)
{
	static const unsigned char lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(lead[more] | code >> (6 * more));
	while (more--)
		*out++ = (char)(0x80 | ((code >> (6 * more)) & 0x3f));
	return out;
}

char *text_to_utf8(const char *raw, size_t *length)
{
	char *text = xcalloc(strlen(raw) + 1, 3), *out = text;

	while (*raw) {
		uint32_t code = decode(&raw);

		out = encode(out,
			     code == NOT_A_CHARACTER || is_surrogate(code) ? REPLACEMENT : code);
	}
	*length = out - text;
	return text;
}

static bool needs_escape(uint32_t code, const char *also)
{
	if (code < 0x7f)
		return code < ' ' || (*also && strchr(also, (int)code));
	return code < 0xa0 || is_surrogate(code) || code == 0x061c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *text_escape(const char *raw, const char *also)
{
	autofree char *text = xcalloc(strlen(raw) + 1, sizeof("\\u0000"));
	char *out = text;

	while (*raw) {
		unsigned char first = *raw;
		uint32_t code = decode(&raw);

		if (code == NOT_A_CHARACTER)
			out += snprintf(out, sizeof("\\xff"), "\\x%02x", first);
		else if (needs_escape(code, also))
			out += snprintf(out, sizeof("\\u0000"), "\\u%04x", (uint16_t)code);
		else
			out = encode(out, code);
	}
	return xstrdup(text);
}

/*
 * wcwidth() needs a UTF-8 locale, which a container seldom has. Wide characters start at U+1100;
 * the block elements that bars are drawn with are the narrow ones past it that matter.
 */
static size_t columns_of(uint32_t code)
{
	return code < 0x1100 || (code >= 0x2580 && code <= 0x259f) ? 1 : 2;
}

size_t text_columns(const char *text)
{
	size_t columns = 0;

	while (*text)
		columns += columns_of(decode(&text));
	return columns;
}

char *text_shorten(const char *text, size_t columns)
{
	size_t whole = text_columns(text), room = columns - strlen("..."), passed = 0, head = 0;
	const char *head_end = text, *tail = text;

	if (whole <= columns)
		return xstrdup(text);
	while (head + whole - passed > room) {
		passed += columns_of(decode(&tail));
		/* The end of a name tells more than its start. */
		if (passed <= room / 3) {
			head = passed;
			head_end = tail;
		}
	}
	return xasprintf("%.*s...%s", (int)(head_end - text), text, tail);
}
