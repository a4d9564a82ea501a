#include "export/history.h"

#include <ctype.h>

#include "base/text.h"
#include "export/text.h"
#include "export/verdict_words.h"
#include "export/wrap.h"
#include "model/json_value.h"

/* Takes the text, which may be NULL. */
static void write_paragraph(char *text, size_t columns, FILE *out)
{
	if (text)
		text_write_paragraph(text, columns, out);
	free(text);
}

static void write_indented(const char *raw, size_t indent, size_t columns, FILE *out)
{
	autofree char *text = text_printable(raw);

	for (char *at = text; (at = strchr(at, ' ')); at++)
		if (at == text || !isdigit((unsigned char)at[-1]))
			*at = *BREAK;
	wrap_write(text, (struct margins){ 0, indent, indent + 2, columns ?: PROSE_COLUMNS }, out);
	fputc('\n', out);
}

static void write_suspects(const struct suspects *suspects, size_t columns, FILE *out)
{
	for (const struct suspect *each = suspects->all; each < suspects->all + suspects->count;
	     each++) {
		autofree char *name = verdict_words_series(each->series, each->count);
		autofree char *growth = verdict_words_growth(each);
		autotexts text_list details = verdict_words_details(each);

		write_indented(name, 2, columns, out);
		write_indented(growth, 4, columns, out);
		vec_for_each(line, &details)
			write_indented(*line, 4, columns, out);
	}
}

static void write_last_owners(const struct history *history, size_t columns, FILE *out)
{
	const struct track *track = &history->tracks[TRACK_REACHABLE];
	const struct series *owners[LAST_OWNERS_SHOWN];
	size_t count = track_largest(track, series_is_owner, owners, LAST_OWNERS_SHOWN);

	write_paragraph(verdict_words_last_trace(history), columns, out);
	for (size_t i = 0; i < count; i++) {
		autofree char *name =
			verdict_words_series(owners[i], owners[i]->counts[track->len - 1]);

		fprintf(out, "%11s  ", show_size(series_last(track, owners[i])).text);
		write_indented(name, 0, SIZE_MAX, out);
	}
	write_paragraph(verdict_words_last_census(history), columns, out);
}

static void write_run(const struct run_report *run, size_t columns, FILE *out)
{
	const struct history *history = run->history;
	struct verdict verdict = history_judge(history);
	autofree char *path = text_printable(run->last_capture ?: "");

	bool has_ended = verdict.health == HEALTH_ENDED;

	text_write_jvm(&history->jvm, history_last_ns(history) ?: UNKNOWN, columns, out);
	write_paragraph(verdict_words_headline(history, &verdict), columns, out);
	if (has_ended) {
		write_paragraph(verdict_words_life(history), columns, out);
		write_last_owners(history, columns, out);
	}
	if (verdict.suspects.count && verdict.health != HEALTH_LEAKING)
		fputs("Leak suspects:\n", out);
	write_suspects(&verdict.suspects, columns, out);
	write_paragraph(verdict_words_failures(&verdict), columns, out);
	write_paragraph(verdict_words_basis(&verdict), columns, out);
	if (!has_ended && verdict.health != HEALTH_LEAKING)
		write_last_owners(history, columns, out);
	if (!has_ended)
		write_paragraph(verdict_words_life(history), columns, out);
	if (run->last_capture)
		fprintf(out, "Last of %zu captures: %s\n", run->captures, path);
}

void history_write_text(const struct run_report *runs, size_t count, size_t columns, FILE *out)
{
	for (const struct run_report *run = runs; run < runs + count; run++) {
		fputs(run > runs ? "\n" : "", out);
		write_run(run, columns, out);
	}
}

static json_t *json_of_suspect(const struct suspect *suspect)
{
	const struct series *series = suspect->series;
	json_t *classes = json_array();

	for (size_t i = 0; i < OWNER_DETAIL_CLASSES && suspect->classes[i]; i++)
		json_array_append_new(classes, json_of_text(suspect->classes[i]->name));
	return json_pack("{ss so so so so so so so so so so so?}", "kind",
			 series_kind_names[series->kind], "name", json_of_text(series->name),
			 "bytes", json_of_figure(suspect->bytes), "bytes_per_hour",
			 json_of_figure(suspect->bytes_per_hour), "entries",
			 json_of_figure(suspect->count), "entries_per_hour",
			 json_of_figure(suspect->count_per_hour), "metaspace_bytes_per_hour",
			 json_of_figure(suspect->metaspace_per_hour), "since",
			 json_of_time(suspect->since_ns), "heap_full_in_ns",
			 json_of_figure(suspect->full_in_ns), "cgroup_full_in_ns",
			 json_of_figure(suspect->limit_in_ns), "other_classes", classes, "detail",
			 series->detail ? json_of_owner_detail(series->detail) : NULL);
}

void history_write_json(const struct run_report *runs, size_t count, FILE *out)
{
	fprintf(out, "{\"format\": \"lull-store\", \"version\": %d, \"runs\": [",
		HISTORY_FORMAT_VERSION);
	for (const struct run_report *run = runs; run < runs + count; run++) {
		struct verdict verdict = history_judge(run->history);
		json_t *object = json_of_history(run->history), *suspects = json_array();

		for (size_t i = 0; i < verdict.suspects.count; i++)
			json_array_append_new(suspects, json_of_suspect(&verdict.suspects.all[i]));
		json_object_del(object, "format");
		json_object_del(object, "version");
		json_object_update_new(
			object,
			json_pack("{so so ss so ss? so}", "captures", json_of_figure(run->captures),
				  "last_capture", json_of_text(run->last_capture), "verdict",
				  health_keys[verdict.health], "verdict_time",
				  json_of_time(verdict.time_ns ?: UNKNOWN), "judged_by",
				  verdict_is_reached(&verdict) ? track_names[verdict.track] : NULL,
				  "suspects", suspects));
		fputs(run > runs ? ",\n" : "\n", out);
		json_put(object, out);
	}
	fputs("\n]}\n", out);
}
