#include "watch/pages.h"

#include "base/output.h"
#include "base/text.h"
#include "export/format.h"
#include "model/json_value.h"
#include "watch/http.h"
#include "watch/index_page.h"
#include "watch/metrics.h"
#include "watch/watched_jvm.h"

const char *const page_names[] = { "last", "live" };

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
	} pages[] = { { KEY_INDEX, index_page_write },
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

static void publish_as(const struct watch *watch, const struct format *format,
		       const struct capture *capture, const struct view *view, const char *key)
{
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

	publish_as(watch, &format_pprof, capture,
		   capture->paths.len ? &views[VIEW_PATH] :
					format_default_view(&format_pprof, capture),
		   profile);
	publish_as(watch, &format_html, capture, format_default_view(&format_html, capture), page);
}

void pages_publish_allocations(const struct watch *watch, const struct watched_jvm *watched,
			       const struct capture *capture)
{
	autofree char *key = xasprintf(KEY_PROFILES "%d/allocs", watched->history.jvm.pid);
	struct capture all = { capture->time_ns, capture->jvm, .quality.complete = true,
			       .allocations = capture->allocations };

	/* A scraper must get one kind of profile, whether or not objects were followed. */
	all.allocations.is_live = false;
	capture_settle_allocations(&all);
	publish_as(watch, &format_pprof, &all, &views[VIEW_STACK], key);
	all.jvm = (struct jvm_info){ 0 };
	all.allocations = (struct allocations){ 0 };
	capture_free(&all);
}

void pages_publish_ending(const struct watch *watch, const struct watched_jvm *watched)
{
	http_server_withdraw(&watch->server, KEY_PROFILES "%d/", watched->history.jvm.pid);
}

void pages_withdraw(const struct watch *watch, const struct watched_jvm *watched)
{
	http_server_withdraw(&watch->server, KEY_REPORTS "%s/", watched->run);
}
