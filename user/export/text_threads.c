/* `--by thread`: the threads that retain most, each with the frames that matter. */
#include "base/text.h"
#include "export/table.h"
#include "export/text.h"
#include "export/value_words.h"
#include "export/wrap.h"

/* Of a size and a share, with their gaps. */
#define FIGURE_COLUMNS 19
/* A frame is shown if it has this part of its thread, or this many bytes if all are asked for. */
#define NOTABLE_FRAME_PARTS 20
#define THROWING_FRAMES 10

static void add_gap(struct table *table, size_t count)
{
	autofree char *text =
		xasprintf("  (%s frame%s)", show_count(count).text, count == 1 ? "" : "s");

	if (count)
		table_add(table, NULL, NULL, text);
}

static void add_frame(const struct report *report, struct table *table,
		      const struct thread_frame *frame)
{
	size_t width = report->columns ?: PROSE_COLUMNS;
	autofree char *name = thread_frame_short_text(frame);
	autofree char *values =
		value_words(&frame->values,
			    report->top ? WHOLE_VALUES : width - MIN(width, FIGURE_COLUMNS + 6));
	autofree char *line = xasprintf("  at %s", name), *below = xasprintf("      %s", values);

	table_add(table, frame->local_bytes ? show_size(frame->local_bytes).text : NULL, NULL,
		  line);
	if (*values)
		table_add(table, NULL, NULL, below);
}

static bool is_notable(const struct java_thread *thread, size_t index)
{
	const struct thread_frame *frame = &thread->frames.items[index];

	vec_for_each(value, &frame->values)
		if (value->rank < 2)
			return true;
	return !index || (thread->threw_out_of_memory && index < THROWING_FRAMES) ||
	       frame->local_bytes > thread->retained_bytes / NOTABLE_FRAME_PARTS ||
	       !strcmp(strrchr(frame->method, '.') ?: "", ".finalize");
}

static void add_thread(const struct report *report, struct table *table,
		       const struct java_thread *thread)
{
	uint64_t own_bytes = thread->retained_bytes - thread->local_bytes,
		 unplaced = thread->local_bytes;
	autofree char *name = text_printable(thread->name);
	autofree char *headline = xasprintf("%s," BREAK "%s", name, thread_state(thread->status));
	autofree char *ending = xasprintf("  %s", frames_end_labels[thread->end] ?: "");
	size_t gap = 0;

	table_add(table, show_size(thread->retained_bytes).text,
		  show_share(thread->retained_bytes, capture_total(report->capture).bytes).text,
		  headline);
	for (size_t i = 0; i < thread->frames.len; i++) {
		unplaced -= thread->frames.items[i].local_bytes;
		if (!report->top && !is_notable(thread, i)) {
			gap++;
			continue;
		}
		add_gap(table, gap);
		add_frame(report, table, &thread->frames.items[i]);
		gap = 0;
	}
	add_gap(table, gap);
	if (thread->end != FRAMES_WHOLE)
		table_add(table, NULL, NULL, ending);
	if (unplaced > thread->retained_bytes / NOTABLE_FRAME_PARTS)
		table_add(table, show_size(unplaced).text, NULL,
			  "  on its stack, in frames that are not known");
	if (own_bytes > thread->retained_bytes / NOTABLE_FRAME_PARTS)
		table_add(table, show_size(own_bytes).text, NULL,
			  "  in its Thread and its thread-locals");
}

static struct table draw(const struct report *report, size_t count)
{
	const thread_list *threads = &report->capture->threads;
	autofree char *rest = xasprintf(
		"%s more thread%s" BREAK "(--top N shows N, with all their frames)",
		show_count(threads->len - count).text, threads->len - count == 1 ? "" : "s");
	struct table table = table_new("rrl");
	uint64_t rest_bytes = 0;

	table.wraps = true;
	table_add(&table, "Retained", "Share", "Thread, and its frames from the innermost out");
	for (size_t i = 0; i < threads->len; i++) {
		if (i < count)
			add_thread(report, &table, &threads->items[i]);
		else
			rest_bytes += threads->items[i].retained_bytes;
	}
	if (count < threads->len)
		table_add(&table, show_size(rest_bytes).text,
			  show_share(rest_bytes, capture_total(report->capture).bytes).text, rest);
	return table;
}

static bool fits(const struct report *report, size_t count, size_t lines)
{
	autotable struct table table = draw(report, count);

	return table_lines(&table, report->columns ?: PROSE_COLUMNS) <= lines;
}

void text_write_threads(const struct report *report, size_t lines, FILE *out)
{
	size_t all = report->capture->threads.len, count = MIN(report->top ?: 1, all);
	autotable struct table table = { 0 };

	while (!report->top && count < all && fits(report, count + 1, lines))
		count++;
	table = draw(report, count);
	table_print(&table, report->columns ?: PROSE_COLUMNS, out);
}
