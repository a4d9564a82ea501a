#include "base/units.h"
#include "export/history.h"
#include "export/history_charts.h"
#include "export/markup.h"
#include "export/verdict_words.h"

/* Runs beyond these start folded. */
#define OPEN_RUNS 5

void history_put_badge(const struct history *history, enum health health, FILE *out)
{
	fprintf(out, "<span class=\"badge %s\">%s</span> ",
		ending_is_bad(&history->ending) ? "ended_badly" : health_keys[health],
		health_names[health]);
}

void history_put_suspects(const struct verdict *verdict, bool has_details, FILE *out)
{
	for (size_t i = 0; i < verdict->suspects.count; i++) {
		const struct suspect *suspect = &verdict->suspects.all[i];
		autofree char *name = verdict_words_series(suspect->series, suspect->count);
		autotexts text_list details = verdict_words_details(suspect);

		fputs("<div class=\"suspect\"><p><strong>", out);
		markup_text(out, "%s", name);
		fputs("</strong></p>", out);
		markup_paragraph(out, "", verdict_words_growth(suspect));
		for (size_t line = 0; has_details && line < details.len; line++)
			markup_paragraph(out, "small quiet", xstrdup(details.items[line]));
		fputs("</div>\n", out);
	}
}

static void put_last_owners(const struct history *history, FILE *out)
{
	const struct track *track = &history->tracks[TRACK_REACHABLE];
	const struct series *owners[LAST_OWNERS_SHOWN];
	size_t count = track_largest(track, series_is_owner, owners, LAST_OWNERS_SHOWN);

	markup_paragraph(out, "", verdict_words_last_trace(history));
	fputs("<table class=\"last-owners\">", out);
	for (size_t i = 0; i < count; i++) {
		autofree char *name =
			verdict_words_series(owners[i], owners[i]->counts[track->len - 1]);

		fputs("<tr><td>", out);
		markup_text(out, "%s", name);
		fprintf(out, "<td>%s\n", show_size(series_last(track, owners[i])).text);
	}
	fputs("</table>", out);
	markup_paragraph(out, "small quiet", verdict_words_last_census(history));
}

void history_put_sections(const struct history *history, size_t number, FILE *out)
{
	const struct jvm_info *jvm = &history->jvm;
	struct verdict verdict = history_judge(history);
	autofree char *headline = verdict_words_headline(history, &verdict);
	autofree char *life = verdict_words_life(history);
	bool owners_first = verdict.health == HEALTH_ENDED || verdict.health == HEALTH_NEARLY_FULL;

	fputs("<p class=\"verdict\">", out);
	history_put_badge(history, verdict.health, out);
	markup_text(out, "%s", headline);
	fputs("</p>\n", out);
	markup_paragraph(out, "small quiet",
			 xasprintf("pid %d%s%.12s · JDK %s · %s · %s", jvm->pid,
				   jvm->container ? " · container " : "", jvm->container ?: "",
				   jvm->version ?: "unknown", jvm->collector ?: "", life));
	if (owners_first)
		put_last_owners(history, out);
	history_put_suspects(&verdict, true, out);
	markup_paragraph(out, "native", verdict_words_failures(&verdict));
	markup_paragraph(out, "small quiet", verdict_words_basis(&verdict));
	history_put_charts(history, &verdict, number, out);
	if (!owners_first)
		put_last_owners(history, out);
}

void history_write_html(const struct run_report *runs, size_t count, FILE *out)
{
	markup_begin(out, "History", false);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "<details class=\"card\"%s><summary>", i < OPEN_RUNS ? " open" : "");
		markup_text(out, "%s", runs[i].history->jvm.main ?: "unknown");
		fputs("</summary>\n", out);
		history_put_sections(runs[i].history, i, out);
		if (runs[i].last_capture)
			markup_paragraph(out, "small quiet",
					 xasprintf("Last of %zu captures: %s", runs[i].captures,
						   runs[i].last_capture));
		fputs("</details>\n", out);
	}
	markup_end(out);
}
