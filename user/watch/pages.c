#include "watch/pages.h"

#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "export/format.h"
#include "export/history.h"
#include "export/markup.h"
#include "model/json_value.h"
#include "watch/http.h"
#include "watch/metrics.h"
#include "watch/watched_jvm.h"

static const char *const page_names[NR_TRACKS] = { "last", "live" };

static void write_links(const struct watched_jvm *watched, const char *query, FILE *out)
{
	static const char *const titles[NR_TRACKS] = { "classes", "paths" };

	/* Relative, for a proxy that serves lull below a path. A run's name needs no escapes. */
	if (watched->latest[TRACK_PRESENT] || watched->latest[TRACK_REACHABLE])
		fprintf(out, "<a href=\"." KEY_REPORTS "%s/history%s\">history</a> ", watched->run,
			query);
	for (size_t i = 0; i < NR_TRACKS; i++)
		if (watched->latest[i])
			fprintf(out, "<a href=\"." KEY_REPORTS "%s/%s%s\">%s</a> ", watched->run,
				page_names[i], query, titles[i]);
	if (watched->running && watched->latest[TRACK_PRESENT])
		fprintf(out, "<a href=\"debug/pprof/heap?pid=%d\">pprof</a>",
			watched->history.jvm.pid);
}

static void write_row(const struct watched_jvm *watched, const char *query, FILE *out)
{
	const struct jvm_info *jvm = &watched->history.jvm;
	const struct verdict *verdict = &watched->verdict;
	autofree char *state =
		watched->running ? xstrdup("running") : ending_describe(&watched->history.ending);
	autofree char *suspect = verdict->count ? suspect_describe(verdict->suspects) : NULL;

	fputs("<tr><td>", out);
	markup_text(out, "%s", jvm->main ?: "unknown");
	fputs("<p class=\"small quiet\">", out);
	markup_text(out, "%s%s", suspect ? "Leak suspect: " : "", suspect ?: "");
	fprintf(out, "</p><td>%d<td>", jvm->pid);
	markup_text(out, "%.12s", jvm->container ?: "-");
	fputs("<td>", out);
	markup_text(out, "%s %s", jvm->version ?: "", jvm->collector);
	fprintf(out, "<td>%s of %s<td>%s<td>", show_size(watched->survived).text,
		show_size(watched->history.max_heap).text, state);
	write_links(watched, query, out);
	fputc('\n', out);
}

static void write_index(const struct watch *watch, FILE *out)
{
	markup_begin(out, "JVMs");
	fputs("<section class=\"card\"><table><thead><tr><th>Main class<th>pid<th>Container<th>JDK"
	      "<th>Heap after a collection<th>State<th>Reports<tbody>\n",
	      out);
	for (int running = 1; running >= 0; running--)
		vec_for_each(watched, &watch->jvms)
			if ((*watched)->running == running)
				write_row(*watched, watch->link_query, out);
	fprintf(out,
		"</table><p class=\"small quiet\">%s<a href=\"metrics\">metrics</a> "
		"<a href=\"targets\">targets</a></p></section>\n",
		watch->jvms.len ? "" : "No JVM is in sight yet. ");
	markup_end(out);
}

static json_t *json_of_label(const char *raw)
{
	autofree char *printable = text_printable(raw ?: "");

	return json_string(printable);
}

static void write_targets(const struct watch *watch, FILE *out)
{
	json_t *groups = json_array();

	vec_for_each(watched, &watch->jvms) {
		const struct jvm_info *jvm = &(*watched)->history.jvm;
		autofree char *pid = xasprintf("%d", jvm->pid);

		if ((*watched)->running)
			json_array_append_new(
				groups, json_pack("{s{ss ss so so}}", "labels", "__param_pid", pid,
						  "pid", pid, "main", json_of_label(jvm->main),
						  "container", json_of_label(jvm->container)));
	}
	json_put(groups, out);
}

void pages_publish_token(const struct watch *watch, const char *token)
{
	FILE *draft = http_server_draft(&watch->server);

	if (!draft)
		return;
	fputs(token, draft);
	http_server_publish(&watch->server, draft, KEY_TOKEN);
}

void pages_publish_status(const struct watch *watch)
{
	static const struct {
		const char *key;
		void (*write)(const struct watch *watch, FILE *out);
	} pages[] = { { KEY_INDEX, write_index },
		      { KEY_TARGETS, write_targets },
		      { KEY_METRICS, metrics_write } };

	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		FILE *draft = http_server_draft(&watch->server);

		if (!draft)
			return;
		pages[i].write(watch, draft);
		http_server_publish(&watch->server, draft, "%s", pages[i].key);
	}
}

static void publish_history(const struct watch *watch, const struct watched_jvm *watched)
{
	FILE *draft = http_server_draft(&watch->server);

	if (!draft)
		return;
	history_write_html(&(struct run_report){ &watched->history }, 1, draft);
	http_server_publish(&watch->server, draft, KEY_REPORTS "%s/history", watched->run);
}

static void publish_as(const struct watch *watch, const struct format *format,
		       const struct capture *capture, const char *key)
{
	/* A profile has paths, as the suspects do. */
	const struct view *view = format == &format_pprof && capture->paths.len ?
					  &views[VIEW_PATH] :
					  format_default_view(format, capture);
	FILE *draft = http_server_draft(&watch->server);
	autooutput struct output output = { .name = key, .in_place = true, .fd = -1 };
	struct error ignored;
	int ret;

	if (!draft)
		return;
	output.fd = dup(fileno(draft));
	ret = output_begin(&output, format->is_binary, &ignored);
	if (ret == 0)
		format->write(&(struct report){ capture, view, .is_served = true }, output.file);
	if (ret == 0 && output_finish(&output, &ignored) == 0)
		http_server_publish(&watch->server, draft, "%s", key);
	else
		fclose(draft);
}

void pages_publish_capture(const struct watch *watch, const struct watched_jvm *watched,
			   const struct capture *capture)
{
	const char *name = page_names[capture_has_scope(capture, "reachable")];
	autofree char *profile = xasprintf(KEY_PROFILES "%d/%s", watched->history.jvm.pid, name);
	autofree char *page = xasprintf(KEY_REPORTS "%s/%s", watched->run, name);

	publish_as(watch, &format_pprof, capture, profile);
	publish_as(watch, &format_html, capture, page);
	publish_history(watch, watched);
}

void pages_publish_ending(const struct watch *watch, const struct watched_jvm *watched)
{
	http_server_withdraw(&watch->server, KEY_PROFILES "%d/", watched->history.jvm.pid);
	publish_history(watch, watched);
}

void pages_withdraw(const struct watch *watch, const struct watched_jvm *watched)
{
	http_server_withdraw(&watch->server, KEY_REPORTS "%s/", watched->run);
}
