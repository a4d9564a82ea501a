#include "watch/index_page.h"

#include "base/units.h"
#include "export/history.h"
#include "export/markup.h"
#include "export/verdict_words.h"
#include "watch/http.h"
#include "watch/pages.h"
#include "watch/watched_jvm.h"

/* For so long a bad end counts as more urgent than a leak. */
#define RECENT_END_NS (3600 * NS_PER_S)

static void write_links(const struct watched_jvm *watched, const char *query, FILE *out)
{
	static const char *const titles[NR_CAPTURE_TRACKS] = { "classes", "owners" };

	/* Relative, for a proxy that serves lull below a path. A run's name needs no escapes. */
	fprintf(out, "<nav class=\"small\"><a href=\"." KEY_REPORTS "%s/history%s\">history</a> ",
		watched->run, query);
	for (size_t i = NR_CAPTURE_TRACKS; i--;)
		if (watched->latest[i])
			fprintf(out, "<a href=\"." KEY_REPORTS "%s/%s%s\">%s</a> ", watched->run,
				page_names[i], query, titles[i]);
	if (watched->running && watched->latest[TRACK_PRESENT])
		fprintf(out, "<a href=\"debug/pprof/heap?pid=%d\">pprof</a>",
			watched->history.jvm.pid);
	fputs("</nav>", out);
}

static void write_facts(const struct watched_jvm *watched, FILE *out)
{
	const struct jvm_info *jvm = &watched->history.jvm;

	fputs("<p class=\"small quiet\">", out);
	markup_text(out, "pid %d%s%.12s · JDK %s · %s", jvm->pid,
		    jvm->container ? " · container " : "", jvm->container ?: "",
		    jvm->version ?: "unknown", jvm->collector ?: "");
	if (watched->running && watched->survived != UNKNOWN)
		fprintf(out, " · %s of %s after a collection", show_size(watched->survived).text,
			show_size(watched->history.max_heap).text);
	if (watched->verdict.time_ns) {
		fputs(" · last judged ", out);
		markup_age(out, watched->verdict.time_ns);
	}
	fputs("</p>", out);
}

static void write_largest_owner(const struct history *history, FILE *out)
{
	const struct track *track = &history->tracks[TRACK_REACHABLE];
	const struct series *owner;
	autofree char *name = NULL;

	if (!track_largest(track, series_is_owner, &owner, 1))
		return;
	name = verdict_words_series(owner, owner->counts[track->len - 1]);
	markup_paragraph(out, "",
			 xasprintf("Largest owner, with %s: %s",
				   show_size(series_last(track, owner)).text, name));
}

static void write_row(const struct watched_jvm *watched, const char *query, FILE *out)
{
	const struct history *history = &watched->history;
	const struct verdict *verdict = &watched->verdict;

	fputs("<div class=\"card jvm\"><div>", out);
	history_put_badge(history, verdict->health, out);
	fputs("</div><div><h2>", out);
	markup_text(out, "%s", history->jvm.main ?: "unknown");
	fputs("</h2>", out);
	write_facts(watched, out);
	if (verdict->health != HEALTH_LEAKING)
		markup_paragraph(out, "", verdict_words_headline(history, verdict));
	if (verdict->health == HEALTH_NEARLY_FULL || ending_is_bad(&history->ending))
		write_largest_owner(history, out);
	history_put_suspects(verdict, false, out);
	markup_paragraph(out, "native", verdict_words_failures(verdict));
	write_links(watched, query, out);
	fputs("</div></div>\n", out);
}

static void write_refusal(const struct refusal *refusal, FILE *out)
{
	fputs("<div class=\"card jvm\"><div>", out);
	history_put_badge(&(struct history){ 0 }, HEALTH_UNREADABLE, out);
	fprintf(out, "</div><div><h2>pid %d</h2>", refusal->pid);
	markup_paragraph(out, "", xstrdup(refusal->why.message));
	fputs("</div></div>\n", out);
}

/* The health beside which its row stands. */
static enum health place_of(const struct watched_jvm *watched)
{
	const struct ending *ending = &watched->history.ending;

	return ending_is_bad(ending) &&
			       ending->time_ns + RECENT_END_NS > time_read_ns(CLOCK_REALTIME) ?
		       HEALTH_NEARLY_FULL :
		       watched->verdict.health;
}

void index_page_write(const struct watch *watch, FILE *out)
{
	markup_begin(out, "JVMs", true);
	fputs("<section id=\"jvms\">\n", out);
	for (enum health health = 0; health < NR_HEALTHS; health++) {
		for (size_t i = watch->jvms.len; i--;)
			if (place_of(watch->jvms.items[i]) == health)
				write_row(watch->jvms.items[i], watch->link_query, out);
		vec_for_each(refusal, &watch->refusals)
			if (health == HEALTH_UNREADABLE)
				write_refusal(refusal, out);
	}
	if (!watch->jvms.len && !watch->refusals.len)
		fputs("<p class=\"card\">No JVM is in sight yet.</p>", out);
	fputs("</section><nav class=\"small\"><a href=\"metrics\">metrics</a> <a "
	      "href=\"targets\">targets</a></nav>\n",
	      out);
	markup_end(out);
}
