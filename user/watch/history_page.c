#include "watch/history_page.h"

#include <zlib.h>

#include "base/units.h"
#include "export/history.h"
#include "export/markup.h"

#define LATEST_CAPTURES 30
#define HEAD_BYTES 4096

/* Loading thousands of captures would take too long, and the scope is near the start. */
static const char *kind_of(const struct store *store, const char *run, const char *name)
{
	gzFile file = gzdopen(store_open_capture(store, run, name), "r");
	char head[HEAD_BYTES + 1] = "";
	const char *scope;

	gzbuffer(file, HEAD_BYTES);
	gzread(file, head, HEAD_BYTES);
	gzclose(file);
	scope = strstr(head, "\"scope\":") ?: "";
	scope += strspn(scope, "\"scope") ? strlen("\"scope\":") : 0;
	scope += strspn(scope, " \"");
	return *scope == 'r' ? "trace" :
	       *scope == 's' ? "sample" :
	       *scope == 'p' ? "census" :
			       "unknown";
}

/* Names in the store need no escapes. */
static void write_row(const struct watch *watch, const char *run, const struct stored_file *file,
		      FILE *out)
{
	autofree char *name =
		xasprintf("%.*s", (int)(strlen(file->name) - strlen(CAPTURE_SUFFIX)), file->name);
	struct figure time = show_time(store_time_of(name));

	fprintf(out,
		"<tr><td><a href=\"%1$s%2$s\">%3$.10s %4$.8s</a><td>%5$s"
		"<td><input type=\"radio\" name=\"before\" value=\"%1$s\" aria-label=\"From\" "
		"required>"
		"<td><input type=\"radio\" name=\"after\" value=\"%1$s\" aria-label=\"To\" "
		"required>"
		"<td><a href=\"%1$s" CAPTURE_SUFFIX "%2$s\">%6$s</a>\n",
		name, watch->link_query, time.text, time.text + 11,
		kind_of(&watch->store, run, file->name), show_size(file->bytes).text);
}

static void write_captures(const struct watch *watch, const char *run, size_t most, FILE *out)
{
	stored_files files = store_list_run(&watch->store, run);
	size_t count = 0;

	fputs("<form id=\"captures\" class=\"card\" action=\"diff\"><div "
	      "class=\"toolbar\"><h2>Captures</h2>"
	      "<button>Compare</button></div><table><thead><tr><th>Time "
	      "(UTC)<th>Kind<th>From<th>To<th>Download<tbody>\n",
	      out);
	for (size_t i = files.len; i--;)
		if (files.items[i].kind == STORED_CAPTURE && count++ < most)
			write_row(watch, run, &files.items[i], out);
	fputs("</table>", out);
	if (*watch->token)
		fprintf(out, "<input type=\"hidden\" name=\"token\" value=\"%s\">", watch->token);
	if (count > most)
		fprintf(out, "<p><a href=\"history%s%sall=1\">All %s captures</a></p>",
			watch->link_query, *watch->link_query ? "&amp;" : "?",
			show_count(count).text);
	fputs("</form>\n", out);
	stored_files_free(&files);
}

void history_page_write(const struct watch *watch, const struct watched_jvm *watched, bool has_all,
			FILE *out)
{
	const struct jvm_info *jvm = &watched->history.jvm;
	autofree char *title = xasprintf("%s: history of pid %d", jvm->main ?: "JVM", jvm->pid);

	markup_begin(out, title, true);
	fputs("<section id=\"history\" class=\"card\">", out);
	history_put_sections(&watched->history, 0, out);
	fputs("</section>\n", out);
	write_captures(watch, watched->run, has_all ? SIZE_MAX : LATEST_CAPTURES, out);
	markup_end(out);
}
