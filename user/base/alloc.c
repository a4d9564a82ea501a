#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

static void *or_exit(void *memory)
{
	if (memory)
		return memory;
	fputs("lull: out of memory; free some, or raise this process's limit\n", stderr);
	_exit(1);
}

void *xcalloc(size_t count, size_t size)
{
	return or_exit(calloc(count ?: 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return or_exit(strdup(text));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}
