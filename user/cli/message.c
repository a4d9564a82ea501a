#include "cli/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void message(const char *format, ...)
{
	autofree char *printable = NULL;
	char raw[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	printable = text_printable(raw);
	fprintf(stderr, "lull: %s\n", printable);
}
