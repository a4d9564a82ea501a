#include "export/markup.h"

#include <stdarg.h>

#include "base/text.h"

extern const char page_style[];

void markup_text(FILE *out, const char *format, ...)
{
	autofree char *printable = NULL;
	char raw[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	printable = text_printable(raw);
	for (const char *at = printable; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

void markup_begin(FILE *out, const char *title)
{
	fprintf(out,
		"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<style>\n%s"
		"a { color: var(--accent); }\n"
		"svg { display: block; width: 100%%; font-size: 12px; fill: var(--quiet); }\n"
		"svg line { stroke: var(--line); }\n"
		"svg polyline { fill: none; stroke-width: 2; stroke-linejoin: round; }\n"
		"</style>\n<script>if (matchMedia(\"(prefers-color-scheme: dark)\").matches) "
		"document.documentElement.dataset.theme = \"dark\";</script>\n<title>",
		page_style);
	markup_text(out, "%s", title);
	fputs(" · lull</title>\n<header><h1>", out);
	markup_text(out, "%s", title);
	fputs("</h1></header>\n<main>\n", out);
}

void markup_end(FILE *out)
{
	fputs("</main>\n<footer class=\"small quiet\">Made by lull. This page holds names and "
	      "sizes, and no contents of objects.</footer>\n",
	      out);
}
