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

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return or_exit(text);
}
