#include "watch/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"

void watch_log(const struct jvm_info *jvm, const char *format, ...)
{
	struct figure now = show_time(time_read_ns(CLOCK_REALTIME));
	autofree char *line = NULL, *printable = NULL;
	char text[800];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (jvm)
		line = xasprintf("%s pid %d (%.120s): %s", now.text, jvm->pid,
				 jvm->main ?: "unknown", text);
	else
		line = xasprintf("%s %s", now.text, text);
	printable = text_printable(line);
	fprintf(stderr, "lull: %s\n", printable);
}
