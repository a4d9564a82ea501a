#include "cli/progress.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/units.h"

#define CLEAR_LINE "\r\033[K"

static bool shown;

void progress_show(const char *doing, uint64_t done_bytes, uint64_t total_bytes)
{
	static const char bar[] = "########################";
	int width = sizeof(bar) - 1;

	if (!total_bytes || !done_bytes || !isatty(STDERR_FILENO))
		return;
	if (total_bytes == UNKNOWN)
		fprintf(stderr, CLEAR_LINE "%s %s", doing, show_size(done_bytes).text);
	else
		fprintf(stderr, CLEAR_LINE "%s [%-*.*s] %s of at most %s", doing, width,
			(int)(width * MIN(done_bytes, total_bytes) / total_bytes), bar,
			show_size(done_bytes).text, show_size(total_bytes).text);
	shown = true;
}

void progress_say(const char *format, ...)
{
	va_list arguments;

	if (!isatty(STDERR_FILENO))
		return;
	fputs(CLEAR_LINE, stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	shown = true;
}

void progress_end(void)
{
	if (shown)
		fputs(CLEAR_LINE, stderr);
	shown = false;
}
