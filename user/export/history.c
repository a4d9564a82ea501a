#include "export/history.h"

#include "base/text.h"
#include "export/table.h"
#include "export/text.h"
#include "model/json_value.h"

char *run_describe(const struct run_report *run)
{
	const struct history *history = run->history;
	const struct ending *ending = &history->ending;
	uint64_t errors = history->out_of_memory_errors, last_ns = history_last_ns(history);
	autofree char *end = ending_describe(ending);
	autofree char *thrown = errors && errors != UNKNOWN ?
					xasprintf(" It threw %s OutOfMemoryError%s.",
						  show_count(errors).text, errors > 1 ? "s" : "") :
					NULL;

	if (ending->cause == ENDING_NONE)
		return xasprintf("Started at %.19sZ, and was running at %.19sZ.%s",
				 show_time(history->jvm.start_time_ns).text,
				 show_time(last_ns ?: history->jvm.start_time_ns).text,
				 thrown ?: "");
	return xasprintf("Started at %.19sZ. At %.19sZ it %s.%s",
			 show_time(history->jvm.start_time_ns).text,
			 show_time(ending->time_ns).text, end, thrown ?: "");
}

char *verdict_describe(const struct verdict *verdict)
{
	const char *evidence =
		verdict->track == TRACK_REACHABLE ?
			"traces" :
			"collections of the old generation, since there is no recent trace";

	if (verdict->evidence < SUSPECT_MIN_POINTS)
		return xasprintf("Too early to name a leak suspect: it has %zu of %d %s.",
				 verdict->evidence, SUSPECT_MIN_POINTS, evidence);
	return xasprintf("%s, judged by %zu %s.",
			 verdict->count ? "Leak suspects" : "No leak suspect", verdict->evidence,
			 evidence);
}

static void write_suspects(const struct verdict *verdict, size_t columns, FILE *out)
{
	autotable struct table table = table_new("rrrll");

	table_add(&table, "SIZE", "PER HOUR", "HEAP FULL IN", "KIND", "NAME");
	for (const struct suspect *each = verdict->suspects;
	     each < verdict->suspects + verdict->count; each++) {
		autofree char *name = text_printable(each->series->name);

		table_add(&table, show_size(each->bytes).text, show_size(each->bytes_per_hour).text,
			  show_duration(each->full_in_ns).text,
			  series_kind_names[each->series->kind], name);
	}
	table_print(&table, columns, out);
}

/* The track with the latest point. What filled a heap is in that one. */
static const struct track *last_track(const struct history *history)
{
	const struct track *traces = &history->tracks[TRACK_REACHABLE];

	return traces->len && traces->points[traces->len - 1].time_ns == history_last_ns(history) ?
		       traces :
		       &history->tracks[TRACK_PRESENT];
}

static void write_largest(const struct history *history, size_t columns, FILE *out)
{
	const struct track *track = last_track(history);
	const struct series *heap = track_heap(track), *largest = NULL;
	size_t last = track->len - 1;
	autofree char *text = NULL;

	if (!heap || !track->len)
		return;
	vec_for_each(series, &track->series)
		if (series->kind == SERIES_CLASS && series->bytes[last] != UNKNOWN &&
		    (!largest || series->bytes[last] > largest->bytes[last]))
			largest = series;
	if (!largest)
		return;
	text = xasprintf(
		"The last capture had %s %s in a heap of %s. Its largest class is %s, with %s.",
		show_size(heap->bytes[last]).text, track_names[track - history->tracks],
		show_size(history->max_heap).text, largest->name,
		show_size(largest->bytes[last]).text);
	text_write_paragraph(text, columns, out);
}

void history_write_text(const struct run_report *runs, size_t count, size_t columns, FILE *out)
{
	for (const struct run_report *run = runs; run < runs + count; run++) {
		struct verdict verdict = history_judge(run->history);
		autofree char *life = run_describe(run), *judged = verdict_describe(&verdict);
		autofree char *path = text_printable(run->last_capture ?: "");

		fputs(run > runs ? "\n" : "", out);
		text_write_jvm(&run->history->jvm, history_last_ns(run->history) ?: UNKNOWN,
			       columns, out);
		text_write_paragraph(life, columns, out);
		write_largest(run->history, columns, out);
		if (run->last_capture)
			fprintf(out, "Last of %zu captures: %s\n", run->captures, path);
		text_write_paragraph(judged, columns, out);
		if (verdict.count)
			write_suspects(&verdict, columns, out);
	}
}

static json_t *json_of_suspects(const struct verdict *verdict)
{
	json_t *list = json_array();

	for (const struct suspect *each = verdict->suspects;
	     each < verdict->suspects + verdict->count; each++)
		json_array_append_new(list,
				      json_pack("{ss so so so so so}", "kind",
						series_kind_names[each->series->kind], "name",
						json_of_text(each->series->name), "bytes",
						json_of_figure(each->bytes), "bytes_per_hour",
						json_of_figure(each->bytes_per_hour), "since",
						json_of_time(each->since_ns), "heap_full_in_ns",
						json_of_figure(each->full_in_ns)));
	return list;
}

void history_write_json(const struct run_report *runs, size_t count, FILE *out)
{
	fprintf(out, "{\"format\": \"lull-store\", \"version\": %d, \"runs\": [",
		HISTORY_FORMAT_VERSION);
	for (const struct run_report *run = runs; run < runs + count; run++) {
		struct verdict verdict = history_judge(run->history);
		json_t *object = json_of_history(run->history);
		bool judged = verdict.evidence >= SUSPECT_MIN_POINTS;

		json_object_del(object, "format");
		json_object_del(object, "version");
		json_object_update_new(object,
				       json_pack("{so so ss? so}", "captures",
						 json_of_figure(run->captures), "last_capture",
						 json_of_text(run->last_capture), "judged_by",
						 judged ? track_names[verdict.track] : NULL,
						 "suspects", json_of_suspects(&verdict)));
		fputs(run > runs ? ",\n" : "\n", out);
		json_put(object, out);
	}
	fputs("\n]}\n", out);
}
