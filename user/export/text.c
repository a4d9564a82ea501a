/* One screen for a person: the JVM, its heap, the view, and how far to trust it. */
#include "export/text.h"

#include "base/text.h"
#include "base/units.h"
#include "export/memory_advice.h"
#include "export/table.h"
#include "export/value_words.h"

/* Of a small terminal. One is left for the prompt. */
#define SCREEN_ROWS 24
#define FEWEST_LINES 8
#define SHORTEST_NAME 16

void text_write_jvm(const struct jvm_info *jvm, uint64_t now_ns, size_t columns, FILE *out)
{
	bool has_uptime = jvm->start_time_ns <= now_ns && now_ns != UNKNOWN;
	autofree char *process = xasprintf(" (pid %d)", jvm->pid);
	bool is_dump = !jvm->pid && !jvm->collector;
	autofree char *raw = xasprintf(
		"%s: JDK %s, %s%s%s%s%.12s", is_dump ? "" : process, jvm->version ?: "unknown",
		jvm->collector	?:
			is_dump ? "heap dump" :
				  "unknown collector",
		has_uptime ? ", up " : "",
		has_uptime ? show_duration(now_ns - jvm->start_time_ns).text : "",
		jvm->container ? ", container " : "", jvm->container ?: "");
	autofree char *facts = text_printable(raw), *name = text_printable(jvm->main ?: "JVM");
	size_t taken = text_columns(facts);
	autofree char *fitted = text_shorten(
		name, columns ? MAX(columns, taken + SHORTEST_NAME) - taken : SIZE_MAX);

	fprintf(out, "%s%s\n", fitted, facts);
}

size_t text_rows_to_show(const struct report *report, size_t count, size_t lines)
{
	if (report->top)
		return MIN(count, report->top);
	return count <= lines ? count : MAX(lines, 2) - 1;
}

struct figure text_show_margin(struct margin margin)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "+/-%.20s",
		 show_size(MAX(margin.below, margin.above)).text);
	return figure;
}

static void add_space(struct table *table, int indent, const struct capture_space *space,
		      const char *collections, bool in_detail)
{
	autofree char *raw = xasprintf("%*s%s", indent, "", space->name);
	autofree char *name = text_printable(raw);

	table_add(table, name, show_size(space->used).text, show_size(space->capacity).text, NULL,
		  in_detail ? show_size(space->free).text : NULL,
		  in_detail ? show_size(space->largest_free).text : NULL, collections);
}

static void write_heap_table(const struct capture *capture, bool in_detail, FILE *out)
{
	const struct capture_generation *only =
		capture->generations.len == 1 ? capture->generations.items : NULL;
	autotable struct table table = table_new("lrrrrrr");

	table_add(&table, "", "Used", "Committed", "Max", "Free", "Largest free",
		  in_detail ? "GCs" : "Collections");
	table_add(&table, "heap", show_size(capture->heap.used).text,
		  show_size(capture->heap.capacity).text,
		  show_size(capture->heap.max_capacity).text,
		  only && in_detail ? show_size(only->whole.free).text : NULL,
		  only && in_detail ? show_size(only->whole.largest_free).text : NULL,
		  only ? show_count(only->collections).text : NULL);
	vec_for_each(generation, &capture->generations) {
		if (!only)
			add_space(&table, 2, &generation->whole,
				  show_count(generation->collections).text, in_detail);
		if (!in_detail || generation->spaces.len < 2)
			continue;
		vec_for_each(space, &generation->spaces)
			add_space(&table, only ? 2 : 4, space, NULL, true);
	}
	table_print(&table, 0, out);
}

/* "young: 6.4 MiB of 13.0 MiB, 1 GC; old: ..." */
static void write_generations(const struct capture *capture, FILE *out)
{
	vec_for_each(generation, &capture->generations) {
		autofree char *name = text_printable(generation->whole.name);

		fprintf(out, "%s: %s of %s, %s GC%s%s", name,
			show_size(generation->whole.used).text,
			show_size(generation->whole.capacity).text,
			show_count(generation->collections).text,
			generation->collections == 1 ? "" : "s",
			generation == vec_last(&capture->generations) ? "\n" : "; ");
	}
}

static void write_process(const struct capture *capture, bool with_generations, FILE *out)
{
	const char *unknown = memory_advice_unknown(capture);

	text_write_memory(&capture->memory, out);
	text_write_unexplained(&capture->memory, out);
	if (unknown)
		fprintf(out, "%s\n", unknown);
	if (text_write_cgroup("Cgroup: ", &capture->memory, out))
		fputs(". ", out);
	fprintf(out, "Heap: %s used, %s max\n", show_size(capture->heap.used).text,
		show_size(capture->heap.max_capacity).text);
	if (with_generations)
		write_generations(capture, out);
	fputc('\n', out);
}

static void write_out_of_memory(const struct report *report, const struct java_thread *thread,
				FILE *out)
{
	autofree char *line = xasprintf("Thread \"%s\" threw the OutOfMemoryError.", thread->name);
	autotexts text_list frames = { 0 };

	text_write_paragraph(line, report->columns, out);
	if (report->view->id != VIEW_THREAD)
		value_words_out_of_memory(thread, &frames);
	vec_for_each(frame, &frames)
		fprintf(out, "  %s\n", *frame);
}

static void write_head(const struct report *report, FILE *out)
{
	const struct capture *capture = report->capture;
	enum view_id view = report->view->id;
	bool is_plain = view == VIEW_CLASS || view == VIEW_PACKAGE;

	if (view_shows_allocations(report->view, capture))
		return text_write_allocation_head(report, out);
	/* Another tool's histogram tells nothing of the JVM or its heap. */
	if (!capture->quality.scope && capture->heap.used == UNKNOWN)
		return;
	if (capture->quality.collecting_percent)
		fprintf(out, "This JVM spends %u%% of its time collecting.\n",
			capture->quality.collecting_percent);
	if (capture->quality.has_values)
		fputs("This capture has values from the heap. Share it with care.\n", out);
	text_write_jvm(&capture->jvm, capture->time_ns, report->columns, out);
	if (capture_out_of_memory_thread(capture))
		write_out_of_memory(report, capture_out_of_memory_thread(capture), out);
	if (capture->quality.source == SOURCE_HPROF) {
		fprintf(out, "Heap: %s in the dump\n\n", show_size(capture->heap.used).text);
		return;
	}
	is_plain &= !capture->quality.source;
	if (capture_has_process(capture) &&
	    (is_plain || view == VIEW_LOADER || report->view->needs_paths))
		return write_process(capture, is_plain, out);
	if (!is_plain && view != VIEW_GENERATION)
		fprintf(out, "Heap: %s used, %s committed, %s max\n",
			show_size(capture->heap.used).text, show_size(capture->heap.capacity).text,
			show_size(capture->heap.max_capacity).text);
	/* The long views have only their gap to spare for the process. */
	if (capture_has_process(capture)) {
		fprintf(out, "RSS: %s", show_size(capture->memory.rss).text);
		text_write_cgroup(". Cgroup: ", &capture->memory, out);
	}
	fputc('\n', out);
	if (is_plain || view == VIEW_GENERATION) {
		write_heap_table(capture, view == VIEW_GENERATION, out);
		fputc('\n', out);
	}
}

void text_write_paragraph(const char *raw, size_t columns, FILE *out)
{
	autofree char *text = text_printable(raw);
	size_t width = columns ?: PROSE_COLUMNS, at = 0;
	char *rest;

	for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		if (at && at + 1 + text_columns(word) > width)
			at = fprintf(out, "\n  ") - 1;
		else if (at)
			at += fprintf(out, " ");
		fputs(word, out);
		at += text_columns(word);
	}
	fputc('\n', out);
}

static char *describe_coverage(const struct capture *capture)
{
	const struct capture_quality *quality = &capture->quality;
	bool has_skipped =
		!quality->complete && quality->bytes_skipped && quality->bytes_skipped != UNKNOWN;

	return xasprintf("%s%s %s%s%s%s", quality->complete ? "Complete" : "INCOMPLETE",
			 quality->approximate ? ", approximate" : "",
			 !quality->scope			 ? "histogram" :
			 capture_has_scope(capture, "reachable") ? "trace" :
			 capture_has_scope(capture, "sampled")	 ? "sample" :
								   "census",
			 has_skipped ? ", " : "",
			 has_skipped ? show_size(quality->bytes_skipped).text : "",
			 has_skipped ? " not read" : "");
}

static char *describe_quality(const struct capture *capture)
{
	const struct capture_quality *quality = &capture->quality;
	autofree char *coverage = describe_coverage(capture);

	if (!quality->scope)
		return xasprintf("%s, which does not say whether garbage is included.", coverage);
	return xasprintf("%s, %s (%s%s, %s, %.19s%s).", coverage,
			 capture_has_scope(capture, "reachable") ? "reachable only" :
								   "garbage included",
			 capture_source_names[quality->source] ?:
				 quality->clock		       ?:
								 "unknown",
			 quality->source ? "" : " clock", show_duration(quality->duration_ns).text,
			 show_time(capture->time_ns).text, capture->time_ns == UNKNOWN ? "" : "Z");
}

static void write_foot(const struct report *report, FILE *out)
{
	const struct capture_quality *quality = &report->capture->quality;
	autofree char *line = describe_quality(report->capture);
	autofree char *pointer = memory_advice(report->capture, report->view->name);

	/* An incomplete census may be what became of --live. */
	if (capture_has_scope(report->capture, "present") && quality->complete)
		fputs("Capture with --live to leave out garbage and see what holds the rest.\n",
		      out);
	if (report->capture->focus.is_of_field && report->view->needs_paths &&
	    report->view->id != VIEW_OWNER && report->view->id != VIEW_WASTE)
		fputs("With a field in focus, only the steps that every path must take are "
		      "shown.\n",
		      out);
	if (quality->sample_unseen_bytes) {
		autofree char *caution = xasprintf(
			"Estimated from %.3g%% of the heap. A class of up to %s may be missing.",
			quality->sample_percent, show_size(quality->sample_unseen_bytes).text);

		text_write_paragraph(caution, report->columns, out);
	}
	if (view_shows_allocations(report->view, report->capture))
		text_write_allocation_foot(report, out);
	else
		text_write_paragraph(line, report->columns, out);
	vec_for_each(note, &quality->notes) {
		autofree char *paragraph = xasprintf("Note: %s", note->text);

		text_write_paragraph(paragraph, report->columns, out);
	}
	if (pointer)
		text_write_paragraph(pointer, report->columns, out);
}

static ssize_t count_line_ends(void *lines, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)lines += bytes[i] == '\n';
	return (ssize_t)size;
}

/* The lines that the head and the foot leave for the view. */
static size_t lines_left(const struct report *report)
{
	size_t taken = 0, screen = MAX(report->rows, SCREEN_ROWS) - 1;
	FILE *counter =
		fopencookie(&taken, "w", (cookie_io_functions_t){ .write = count_line_ends });

	if (!counter)
		return FEWEST_LINES;
	write_head(report, counter);
	write_foot(report, counter);
	fclose(counter);
	return MAX(screen, taken + FEWEST_LINES) - taken;
}

static void write_text(const struct report *report, FILE *out)
{
	/* One line sets off the foot. */
	size_t lines = lines_left(report) - 1;

	write_head(report, out);
	if (view_shows_allocations(report->view, report->capture) &&
	    report->view->id > VIEW_PACKAGE)
		text_write_allocations(report, lines, out);
	else if (report->view->id == VIEW_REGION)
		text_write_regions(report, lines, out);
	else if (report->view->id == VIEW_OWNER)
		text_write_owners(report, lines, out);
	else if (report->view->id == VIEW_THREAD)
		text_write_threads(report, lines, out);
	else if (report->view->id == VIEW_WASTE)
		text_write_waste(report, lines, out);
	else if (report->view->id == VIEW_LOADER)
		text_write_loaders(report, lines, out);
	else
		text_write_rows(report, lines, out);
	/* Seventeen ages need that line. */
	if (report->view->id != VIEW_AGE)
		fputc('\n', out);
	write_foot(report, out);
}

const struct format format_text = {
	.name = "text",
	.suffixes = { ".txt" },
	.has_rows = true,
	.write = write_text,
	.write_diff = text_write_diff,
	.recording = &text_recording_writer,
};
