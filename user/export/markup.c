#include "export/markup.h"

#include <stdarg.h>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"

extern const char page_style[], plain_script[];

void markup_text(FILE *out, const char *format, ...)
{
	autofree char *raw = NULL, *printable = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&raw, format, args) < 0)
		abort();
	va_end(args);
	printable = text_printable(raw);
	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

void markup_paragraph(FILE *out, const char *classes, char *text)
{
	if (!text)
		return;
	fprintf(out, "<p class=\"%s\">", classes);
	markup_text(out, "%s", text);
	fputs("</p>\n", out);
	free(text);
}

void markup_age(FILE *out, uint64_t time_ns)
{
	fprintf(out, "<time datetime=\"%1$s\">at %1$.19sZ</time>", show_time(time_ns).text);
}

void markup_begin(FILE *out, const char *title, bool is_served)
{
	fprintf(out,
		"<!doctype html>\n<html lang=\"en\"%s>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:%s\">\n"
		"<link rel=\"icon\" "
		"href=\"data:,\">\n<style>\n%s</style>\n<script>\n%s</script>\n<title>",
		is_served ? " data-served" : "", is_served ? "; connect-src 'self'" : "",
		page_style, plain_script);
	markup_text(out, "%s", title);
	fputs(" · lull</title>\n<header><h1>", out);
	markup_text(out, "%s", title);
	fputs("</h1></header>\n<main>\n", out);
	if (!is_served)
		return;
	fputs("<p id=\"made\" class=\"small quiet\">Updated ", out);
	markup_age(out, time_read_ns(CLOCK_REALTIME));
	fputs("</p>\n", out);
}

void markup_end(FILE *out)
{
	fputs("</main>\n<footer class=\"small quiet\">Made by lull. This page holds names and "
	      "sizes, and no contents of objects.</footer>\n<div id=\"tip\" role=\"tooltip\" "
	      "hidden></div>\n",
	      out);
}
