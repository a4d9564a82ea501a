#include "export/html_page.h"

#define PAGE_FILE(name) ".incbin \"user/page/" name "\"\n"
#define EMBED(symbol, files)                                                     \
	extern const char symbol[];                                              \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

EMBED(page_html, PAGE_FILE("page.html"));
EMBED(page_style, PAGE_FILE("page.css"));
/* clang-format off */
EMBED(page_script,
      PAGE_FILE("common.js") PAGE_FILE("data.js") PAGE_FILE("chart.js") PAGE_FILE("tables.js")
      PAGE_FILE("tree.js") PAGE_FILE("flame.js") PAGE_FILE("explorer.js") PAGE_FILE("views.js")
      PAGE_FILE("owners.js") PAGE_FILE("memory.js") PAGE_FILE("regions.js") PAGE_FILE("capture.js")
      PAGE_FILE("allocations.js") PAGE_FILE("waste.js")
      PAGE_FILE("diff.js") PAGE_FILE("pauses.js") PAGE_FILE("timeline.js") PAGE_FILE("site.js")
      PAGE_FILE("main.js"));
EMBED(plain_script,
      PAGE_FILE("common.js") PAGE_FILE("chart.js") PAGE_FILE("lines.js") PAGE_FILE("site.js")
      PAGE_FILE("plain.js"));
/* clang-format on */

/* With no "<" in the data, no name can end its element. JSON has "<" only inside strings. */
static ssize_t write_escaped(void *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<')
			fputs_unlocked("\\u003c", out);
		else
			fputc_unlocked(bytes[i], out);
	}
	return (ssize_t)size;
}

FILE *html_open(FILE *out)
{
	FILE *data = fopencookie(out, "w", (cookie_io_functions_t){ .write = write_escaped });

	if (!data)
		abort();
	fprintf(out,
		"%s<style>\n%s</style>\n<script>\n%s</script>\n<script id=\"data\" "
		"type=\"application/x-ndjson\">\n",
		page_html, page_style, page_script);
	return data;
}

void html_close(FILE *data, FILE *out)
{
	fputs("[\"end\"]\n", data);
	fclose(data);
	fputs("</script>\n", out);
}

void html_put_line(json_t *value, FILE *data)
{
	json_put(value, data);
	fputc('\n', data);
}
