#include "export/history_charts.h"

#include "export/markup.h"
#include "model/json_value.h"

#define MAX_LINES 6

struct chart {
	const char *id, *title;
	uint64_t limit; /* 0 or UNKNOWN for none */
	bool counts;
	size_t count;
	struct line {
		const struct track *track;
		const struct series *series;
		const char *label;
	} lines[MAX_LINES];
};

static void add_line(struct chart *chart, const struct track *track, const struct series *series,
		     const char *label)
{
	if (series && track->len && chart->count < MAX_LINES)
		chart->lines[chart->count++] =
			(struct line){ track, series, label ?: series->name };
}

static json_t *json_of_line(const struct line *line, bool counts)
{
	json_t *points = json_array();

	for (size_t i = 0; i < line->track->len; i++)
		json_array_append_new(
			points,
			json_pack("[oo]",
				  json_of_figure(line->track->points[i].time_ns / NS_PER_MS),
				  json_of_figure(counts ? line->series->counts[i] :
							  line->series->bytes[i])));
	return json_pack("{so so}", "label", json_of_text(line->label), "points", points);
}

static uint64_t first_ns(const struct history *history)
{
	uint64_t first = UNKNOWN;

	for (size_t i = 0; i < NR_TRACKS; i++)
		if (history->tracks[i].len)
			first = MIN(first, history->tracks[i].points[0].time_ns);
	return first;
}

static void put_chart(const struct history *history, const struct chart *chart, size_t number,
		      FILE *out)
{
	json_auto_t *data = NULL;
	autofree char *text = NULL;
	json_t *lines;

	if (!chart->count)
		return;
	lines = json_array();
	for (size_t i = 0; i < chart->count; i++)
		json_array_append_new(lines, json_of_line(&chart->lines[i], chart->counts));
	data = json_pack("{so so so sb so}", "from", json_of_figure(first_ns(history) / NS_PER_MS),
			 "to", json_of_figure(history_last_ns(history) / NS_PER_MS), "limit",
			 json_of_figure(chart->limit ?: UNKNOWN), "counts", chart->counts, "lines",
			 lines);
	text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);
	fprintf(out,
		"<section><h3>%1$s</h3><canvas id=\"%2$s-%3$zu\" role=\"img\" aria-label=\"%1$s\" "
		"data-lines=\"",
		chart->title, chart->id, number);
	markup_text(out, "%s", text ?: "");
	fputs("\"></canvas><ul class=\"legend small\">", out);
	for (size_t i = 0; i < chart->count; i++) {
		fprintf(out, "<li><span class=\"swatch\" style=\"background: var(--c%zu)\"></span>",
			i);
		markup_text(out, "%s", chart->lines[i].label);
	}
	fputs("</ul></section>\n", out);
}

static void add_largest(struct chart *chart, const char *title, const struct track *track,
			bool (*passes)(enum series_kind kind))
{
	const struct series *largest[MAX_LINES];
	size_t count = chart->count ? 0 : track_largest(track, passes, largest, MAX_LINES);

	chart->title = count ? title : chart->title;
	for (size_t i = 0; i < count; i++)
		add_line(chart, track, largest[i], NULL);
}

void history_put_charts(const struct history *history, const struct verdict *verdict, size_t number,
			FILE *out)
{
	static const char *const labels[NR_TRACKS] = { "present, with garbage", "reachable",
						       "after a collection" };
	const struct track *tracks = history->tracks, *gauges = &tracks[TRACK_GAUGES];
	const struct track *present = &tracks[TRACK_PRESENT];
	struct chart parts = { "parts", "Leak suspects" },
		     heap = { "heap", "Heap", history->max_heap };
	struct chart process = { "process", "Process", history->cgroup_limit };
	struct chart threads = { "threads", "Threads", .counts = true };

	for (size_t i = 0; i < verdict->suspects.count; i++) {
		const struct suspect *suspect = &verdict->suspects.all[i];

		if (suspect->bytes != UNKNOWN)
			add_line(&parts, &tracks[suspect->track], suspect->series, NULL);
	}
	add_largest(&parts, "Largest owners", &tracks[TRACK_REACHABLE], series_is_owner);
	add_largest(&parts, "Largest classes", &tracks[verdict->track], series_is_class);
	for (size_t i = 0; i < NR_TRACKS; i++)
		add_line(&heap, &tracks[i], track_find(&tracks[i], SERIES_HEAP), labels[i]);
	add_line(&process, gauges, track_find(gauges, SERIES_RESIDENT), NULL);
	add_line(&process, present, track_find(present, SERIES_MALLOC), NULL);
	add_line(&threads, gauges, track_find(gauges, SERIES_THREADS), NULL);
	fputs("<div class=\"charts\">", out);
	put_chart(history, &parts, number, out);
	put_chart(history, &heap, number, out);
	put_chart(history, &process, number, out);
	put_chart(history, &threads, number, out);
	fputs("</div>\n", out);
}
