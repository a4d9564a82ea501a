#include "base/units.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/time.h"

#define DIGITS "0123456789"
#define NS_PER_MIN (60 * NS_PER_S)
#define NS_PER_H (60 * NS_PER_MIN)
#define NS_PER_DAY (24 * NS_PER_H)

struct unit {
	uint64_t scale; /* 0 ends a list */
	const char *names[4];
};

static uint64_t scale_of(const char *name, const struct unit *units)
{
	for (; units->scale; units++)
		for (size_t i = 0; i < ARRAY_SIZE(units->names) && units->names[i]; i++)
			if (!strcasecmp(name, units->names[i]))
				return units->scale;
	return 0;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
	/* strtold() alone would also take signs, exponents, hexadecimal and "inf". */
	size_t length = strspn(text, DIGITS ".");
	char *end;
	long double number = strtold(text, &end);
	uint64_t scale = scale_of(end + strspn(end, " "), units);

	if (!length || end != text + length || !scale || number * scale >= 0x1p63L)
		return false;
	*value = (uint64_t)(number * scale + 0.5L);
	return true;
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = { { 1, { "" } }, { 0 } };

	return !strchr(text, '.') && parse_scaled(text, units, count);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ NS_PER_MS, { "ms" } },	{ NS_PER_S, { "", "s", "sec" } },
		{ NS_PER_MIN, { "m", "min" } }, { NS_PER_H, { "h" } },
		{ NS_PER_DAY, { "d" } },	{ 0 },
	};

	return parse_scaled(text, units, ns);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ 1, { "", "b" } },
		{ KIB, { "k", "kb", "ki", "kib" } },
		{ MIB, { "m", "mb", "mi", "mib" } },
		{ GIB, { "g", "gb", "gi", "gib" } },
		{ KIB * GIB, { "t", "tb", "ti", "tib" } },
		{ 0 },
	};

	return parse_scaled(text, units, bytes);
}

static printf_like(1) struct figure figure(const char *format, ...)
{
	struct figure result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

bool parse_percent(const char *text, double *percent)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*percent = strtod(text, &end);
	return end == text + length && (!*end || !strcmp(end, "%")) && *percent > 0 &&
	       *percent <= 100;
}

struct figure show_count(uint64_t count)
{
	struct figure digits = figure("%" PRIu64, count), result = { 0 };
	size_t length = strlen(digits.text), at = 0;

	if (count == UNKNOWN)
		return figure("-");
	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			result.text[at++] = ',';
		result.text[at++] = digits.text[i];
	}
	return result;
}

struct figure show_size(uint64_t bytes)
{
	const char *prefix = "KMGTPE";
	double value = (double)bytes / KIB;

	if (bytes == UNKNOWN)
		return figure("-");
	if (bytes < 1000)
		return figure("%" PRIu64 " B", bytes);
	for (; value >= 999.95; prefix++)
		value /= KIB;
	return figure("%.1f %ciB", value, *prefix);
}

struct figure show_duration(uint64_t ns)
{
	unsigned minutes = ns / NS_PER_MIN;
	double ms = (double)ns / NS_PER_MS;

	if (ns == UNKNOWN)
		return figure("-");
	if (ms < 999.5)
		return figure("%.*f ms", (ms < 10) + (ms < 100), ms);
	if (!minutes)
		return figure("%.1f s", ms / 1000);
	if (ns < NS_PER_H)
		return figure("%u min %llu s", minutes, ns / NS_PER_S % 60);
	if (ns < NS_PER_DAY)
		return figure("%u h %u min", minutes / 60, minutes % 60);
	return figure("%u d %u h", minutes / 60 / 24, minutes / 60 % 24);
}

struct figure show_share(uint64_t part, uint64_t whole)
{
	double percent;

	if (part == UNKNOWN || whole == UNKNOWN || !whole)
		return figure("-");
	if (part == whole)
		return figure("100%%");
	/* Rounding must not turn a little into none, or most into all. */
	percent = 100 * (double)part / (double)whole;
	if (part && percent < 0.05)
		return figure("<0.1%%");
	return figure("%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}

struct figure show_time(uint64_t ns_since_1970)
{
	time_t seconds = (time_t)(ns_since_1970 / NS_PER_S);
	struct figure date;
	struct tm parts;

	if (ns_since_1970 == UNKNOWN)
		return figure("-");
	strftime(date.text, sizeof(date.text), "%FT%T", gmtime_r(&seconds, &parts));
	return figure("%s.%03lluZ", date.text, ns_since_1970 / NS_PER_MS % 1000);
}

struct figure show_address(vaddr_t address)
{
	return address == UNKNOWN ? figure("-") : figure("0x%" PRIx64, address);
}
