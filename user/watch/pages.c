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
#include "watch/ward.h"

static const char *const page_names[NR_TRACKS] = { "last", "live" };

static void write_links(const struct ward *ward, FILE *out)
{
	static const char *const titles[NR_TRACKS] = { "classes", "paths" };

	/* Relative, for a proxy that serves lull below a path. A run's name needs no escapes. */
	if (ward->latest[TRACK_PRESENT] || ward->latest[TRACK_REACHABLE])
		fprintf(out, "<a href=\"." KEY_REPORTS "%s/history\">history</a> ", ward->run);
	for (size_t i = 0; i < NR_TRACKS; i++)
		if (ward->latest[i])
			fprintf(out, "<a href=\"." KEY_REPORTS "%s/%s\">%s</a> ", ward->run,
				page_names[i], titles[i]);
	if (ward->running && ward->latest[TRACK_PRESENT])
		fprintf(out, "<a href=\"debug/pprof/heap?pid=%d\">pprof</a>",
			ward->history.jvm.pid);
}

static void write_row(const struct ward *ward, FILE *out)
{
	const struct jvm_info *jvm = &ward->history.jvm;
	const struct verdict *verdict = &ward->verdict;
	autofree char *state =
		ward->running ? xstrdup("running") : ending_describe(&ward->history.ending);
	autofree char *suspect = verdict->count ? suspect_describe(verdict->suspects) : NULL;

	fputs("<tr><td>", out);
	markup_text(out, "%s", jvm->main ?: "unknown");
	fputs("<p class=\"small quiet\">", out);
	markup_text(out, "%s%s", suspect ? "Leak suspect: " : "", suspect ?: "");
	fprintf(out, "</p><td>%d<td>", jvm->pid);
	markup_text(out, "%.12s", jvm->container ?: "-");
	fputs("<td>", out);
	markup_text(out, "%s %s", jvm->version ?: "", jvm->collector);
	fprintf(out, "<td>%s of %s<td>%s<td>", show_size(ward->survived).text,
		show_size(ward->history.max_heap).text, state);
	write_links(ward, out);
	fputc('\n', out);
}

static void write_index(const struct watch *watch, FILE *out)
{
	markup_begin(out, "JVMs");
	fputs("<section class=\"card\"><table><thead><tr><th>Main class<th>pid<th>Container<th>JDK"
	      "<th>Heap after a collection<th>State<th>Reports<tbody>\n",
	      out);
	for (int running = 1; running >= 0; running--)
		vec_for_each(ward, &watch->wards)
			if ((*ward)->running == running)
				write_row(*ward, out);
	fprintf(out,
		"</table><p class=\"small quiet\">%s<a href=\"metrics\">metrics</a> "
		"<a href=\"targets\">targets</a></p></section>\n",
		watch->wards.len ? "" : "No JVM is in sight yet. ");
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

	vec_for_each(ward, &watch->wards) {
		const struct jvm_info *jvm = &(*ward)->history.jvm;
		autofree char *pid = xasprintf("%d", jvm->pid);

		if ((*ward)->running)
			json_array_append_new(
				groups, json_pack("{s{ss ss so so}}", "labels", "__param_pid", pid,
						  "pid", pid, "main", json_of_label(jvm->main),
						  "container", json_of_label(jvm->container)));
	}
	json_put(groups, out);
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
		FILE *draft = site_draft(&watch->site);

		if (!draft)
			return;
		pages[i].write(watch, draft);
		site_publish(&watch->site, draft, "%s", pages[i].key);
	}
}

static void publish_history(const struct watch *watch, const struct ward *ward)
{
	FILE *draft = site_draft(&watch->site);

	if (!draft)
		return;
	history_write_html(&(struct run_report){ &ward->history }, 1, draft);
	site_publish(&watch->site, draft, KEY_REPORTS "%s/history", ward->run);
}

static void publish_as(const struct watch *watch, const struct format *format,
		       const struct capture *capture, const char *key)
{
	FILE *draft = site_draft(&watch->site);
	autooutput struct output output = { .name = key, .in_place = true, .fd = -1 };
	struct error ignored;
	int ret;

	if (!draft)
		return;
	output.fd = dup(fileno(draft));
	ret = output_begin(&output, format->is_binary, &ignored);
	if (ret == 0)
		format->write(&(struct report){ capture, format_default_view(format, capture) },
			      output.file);
	if (ret == 0 && output_finish(&output, &ignored) == 0)
		site_publish(&watch->site, draft, "%s", key);
	else
		fclose(draft);
}

void pages_publish_capture(const struct watch *watch, const struct ward *ward,
			   const struct capture *capture)
{
	const char *name = page_names[capture_has_scope(capture, "reachable")];
	autofree char *profile = xasprintf(KEY_PROFILES "%d/%s", ward->history.jvm.pid, name);
	autofree char *page = xasprintf(KEY_REPORTS "%s/%s", ward->run, name);

	publish_as(watch, &format_pprof, capture, profile);
	publish_as(watch, &format_html, capture, page);
	publish_history(watch, ward);
}

void pages_publish_ending(const struct watch *watch, const struct ward *ward)
{
	site_withdraw(&watch->site, KEY_PROFILES "%d/", ward->history.jvm.pid);
	publish_history(watch, ward);
}

void pages_withdraw(const struct watch *watch, const struct ward *ward)
{
	site_withdraw(&watch->site, KEY_REPORTS "%s/", ward->run);
}
