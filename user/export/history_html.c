/* A history as charts in SVG, with no script to draw them. */
#include <math.h>

#include "base/units.h"
#include "export/history.h"
#include "export/markup.h"

#define WIDTH 760
#define HEIGHT 260
#define LEFT 70
#define TOP 10
#define PLOT_WIDTH (WIDTH - LEFT - 8)
#define PLOT_HEIGHT (HEIGHT - TOP - 24)
#define STEPS 4
#define MAX_LINES 8
/* Runs beyond these start folded. */
#define OPEN_RUNS 5

struct line {
	const struct track *track;
	const struct series *series;
	const char *label;
};

struct chart {
	struct line lines[MAX_LINES];
	size_t count;
	uint64_t from_ns, to_ns, limit;
	double top;
};

static void add_line(struct chart *chart, const struct track *track, const struct series *series,
		     const char *label)
{
	if (!series || !track->len || chart->count == MAX_LINES)
		return;
	/* A class often has the very figures of its one path, and would hide it. */
	for (const struct line *line = chart->lines; line < chart->lines + chart->count; line++)
		if (line->series->kind == SERIES_PATH &&
		    !memcmp(line->series->bytes, series->bytes,
			    track->len * sizeof(*series->bytes)))
			return;
	chart->lines[chart->count++] = (struct line){ track, series, label };
	chart->from_ns = MIN(chart->from_ns ?: UNKNOWN, track->points[0].time_ns);
	chart->to_ns = MAX(chart->to_ns, track->points[track->len - 1].time_ns);
	for (size_t i = 0; i < track->len; i++)
		if (series->bytes[i] != UNKNOWN)
			chart->top = MAX(chart->top, (double)series->bytes[i]);
}

static double y_of(const struct chart *chart, double bytes)
{
	return TOP + PLOT_HEIGHT * (1 - bytes / chart->top);
}

static void draw_axes(const struct chart *chart, FILE *out)
{
	static const char *const anchors[] = { "start", "middle", "end" };

	for (int i = 0; i <= STEPS; i++) {
		double bytes = chart->top * i / STEPS;

		fprintf(out,
			"<line x1=\"%1$d\" x2=\"%2$d\" y1=\"%3$.1f\" y2=\"%3$.1f\"/><text "
			"x=\"%1$d\" "
			"y=\"%3$.1f\" dx=\"-6\" dy=\"4\" text-anchor=\"end\">%4$s</text>\n",
			LEFT, LEFT + PLOT_WIDTH, y_of(chart, bytes),
			show_size((uint64_t)MIN(bytes, (double)INT64_MAX)).text);
	}
	for (int i = 0; i < 3; i++) {
		struct figure time =
			show_time(chart->from_ns + (chart->to_ns - chart->from_ns) / 2 * i);

		fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%.10s %.8s UTC</text>\n",
			LEFT + PLOT_WIDTH * i / 2, HEIGHT - 4, anchors[i], time.text,
			time.text + 11);
	}
	if ((double)chart->limit <= chart->top)
		fprintf(out,
			"<line x1=\"%1$d\" x2=\"%2$d\" y1=\"%3$.1f\" y2=\"%3$.1f\" "
			"style=\"stroke: var(--warn)\" stroke-dasharray=\"6 4\"/><text x=\"%1$d\" "
			"y=\"%3$.1f\" dx=\"4\" dy=\"14\">maximum</text>\n",
			LEFT, LEFT + PLOT_WIDTH, y_of(chart, (double)chart->limit));
}

static void draw_line(const struct chart *chart, size_t index, FILE *out)
{
	const struct line *line = &chart->lines[index];
	double span_ns = (double)MAX(chart->to_ns - chart->from_ns, 1);

	fprintf(out, "<g style=\"fill: var(--c%1$zu); stroke: var(--c%1$zu)\"><polyline points=\"",
		index);
	for (int dots = 0; dots <= 1; dots++) {
		for (size_t i = 0; i < line->track->len; i++) {
			uint64_t time_ns = line->track->points[i].time_ns;
			uint64_t bytes = line->series->bytes[i];
			double x = LEFT + PLOT_WIDTH * (double)(time_ns - chart->from_ns) / span_ns;

			if (bytes != UNKNOWN && dots)
				fprintf(out,
					"<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2\"><title>%s at "
					"%.19sZ</title></circle>",
					x, y_of(chart, (double)bytes), show_size(bytes).text,
					show_time(time_ns).text);
			else if (bytes != UNKNOWN)
				fprintf(out, "%.1f,%.1f ", x, y_of(chart, (double)bytes));
		}
		fputs(dots ? "</g>\n" : "\"/>", out);
	}
}

static void draw(struct chart *chart, const char *title, FILE *out)
{
	double step;

	if (!chart->count)
		return;
	/* A limit far above would flatten the lines. */
	if ((double)chart->limit < 3 * chart->top)
		chart->top = MAX(chart->top, (double)chart->limit);
	step = exp2(floor(log2(MAX(chart->top, KIB) / STEPS)) - 1);
	chart->top = STEPS * step * ceil(MAX(chart->top, KIB) / STEPS / step);
	fprintf(out,
		"<section><h2 class=\"small\">%1$s</h2><svg viewBox=\"0 0 %2$d %3$d\" role=\"img\" "
		"aria-label=\"%1$s\">\n",
		title, WIDTH, HEIGHT);
	draw_axes(chart, out);
	for (size_t i = 0; i < chart->count; i++)
		draw_line(chart, i, out);
	fputs("</svg><ul class=\"legend small\" style=\"overflow-wrap: anywhere\">", out);
	for (size_t i = 0; i < chart->count; i++) {
		fprintf(out, "<li><span class=\"swatch\" style=\"background: var(--c%zu)\"></span>",
			i);
		markup_text(out, "%s", chart->lines[i].label);
	}
	fputs("</ul></section>\n", out);
}

static void add_largest(struct chart *chart, const struct track *track)
{
	for (uint64_t below = UNKNOWN; track->len && chart->count < MAX_LINES;) {
		const struct series *next = NULL;
		size_t last = track->len - 1;

		vec_for_each(series, &track->series)
			if (series->kind == SERIES_CLASS && series->bytes[last] < below &&
			    (!next || series->bytes[last] > next->bytes[last]))
				next = series;
		if (!next)
			return;
		below = next->bytes[last];
		vec_for_each(series, &track->series)
			if (series->kind == SERIES_CLASS && series->bytes[last] == below)
				add_line(chart, track, series, series->name);
	}
}

static void write_charts(const struct history *history, const struct verdict *verdict, FILE *out)
{
	static const char *const labels[NR_TRACKS] = { "present, with garbage", "reachable" };
	const struct track *judged = &history->tracks[verdict->track];
	struct chart heap = { .limit = history->max_heap }, parts = { .limit = UNKNOWN };

	for (size_t i = 0; i < NR_TRACKS; i++)
		add_line(&heap, &history->tracks[i], track_heap(&history->tracks[i]), labels[i]);
	parts.from_ns = heap.from_ns;
	parts.to_ns = heap.to_ns;
	for (size_t i = 0; i < verdict->count; i++)
		add_line(&parts, judged, verdict->suspects[i].series,
			 verdict->suspects[i].series->name);
	if (!verdict->count)
		add_largest(&parts, judged);
	fputs("<div class=\"columns\" style=\"align-items: stretch\">", out);
	draw(&heap, "Heap", out);
	draw(&parts, verdict->count ? "Leak suspects" : "Largest classes", out);
	fputs("</div>\n", out);
}

static void write_suspects(const struct verdict *verdict, FILE *out)
{
	fputs("<table><thead><tr><th>Suspect<th>Kind<th>Size<th>Per hour<th>Heap full in<tbody>\n",
	      out);
	for (const struct suspect *each = verdict->suspects;
	     each < verdict->suspects + verdict->count; each++) {
		fputs("<tr><td>", out);
		markup_text(out, "%s", each->series->name);
		fprintf(out, "<td>%s<td>%s<td>+%s<td>%s\n", series_kind_names[each->series->kind],
			show_size(each->bytes).text, show_size(each->bytes_per_hour).text,
			show_duration(each->full_in_ns).text);
	}
	fputs("</table>\n", out);
}

static void write_run(const struct run_report *run, bool is_open, FILE *out)
{
	const struct jvm_info *jvm = &run->history->jvm;
	struct verdict verdict = history_judge(run->history);
	autofree char *life = run_describe(run), *judged = verdict_describe(&verdict);

	fprintf(out, "<details class=\"card\"%s><summary>", is_open ? " open" : "");
	markup_text(out, "%s", jvm->main ?: "unknown");
	fputs(" <span class=\"quiet small\" style=\"font-weight: 400\">", out);
	markup_text(out, "pid %d%s%.12s · JDK %s · %s · %s", jvm->pid,
		    jvm->container ? " · container " : "", jvm->container ?: "",
		    jvm->version ?: "unknown", jvm->collector ?: "", life);
	fputs("</span></summary>\n", out);
	write_charts(run->history, &verdict, out);
	fprintf(out, "<p><strong>%s</strong></p>\n", judged);
	if (verdict.count)
		write_suspects(&verdict, out);
	if (run->last_capture) {
		fputs("<p class=\"small quiet\">", out);
		markup_text(out, "Last of %zu captures: %s", run->captures, run->last_capture);
		fputs("</p>\n", out);
	}
	fputs("</details>\n", out);
}

void history_write_html(const struct run_report *runs, size_t count, FILE *out)
{
	markup_begin(out, "History");
	for (size_t i = 0; i < count; i++)
		write_run(&runs[i], i < OPEN_RUNS, out);
	markup_end(out);
}
