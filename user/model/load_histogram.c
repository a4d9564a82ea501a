/* The text of jcmd GC.class_histogram and jmap -histo, and of a JVM's log that has several. */
#include "base/fillers.h"
#include "base/map.h"
#include "base/units.h"
#include "model/histogram_text.h"
#include "model/load.h"

/* No JVM loads as many, and each costs more memory than its line. */
#define MAX_ROWS 2000000
#define MAX_NAME_BYTES (64 * KIB)
#define CURE "; give the text as jcmd or the JVM printed it"

struct histogram {
	VEC(struct capture_class) classes;
	struct map ranks; /* those seen, plus one */
	int pid;
	uint64_t rows, instances, bytes; /* fillers included */
	uint64_t filler_bytes;
	bool has_heading, has_total, has_fillers, is_unended;
	uint64_t total_instances, total_bytes;
	const char *fault; /* of a line, or NULL */
	size_t faulty_line;
};

struct search {
	struct input *input;
	size_t wanted; /* from 1, or 0 for the last */
	struct histogram open, chosen;
	int pid; /* for the next that opens */
};

static void histogram_free(struct histogram *histogram)
{
	vec_for_each(class, &histogram->classes)
		free(class->name);
	vec_free(&histogram->classes);
	map_free(&histogram->ranks);
	*histogram = (struct histogram){ 0 };
}

/* Any line of a log may look like a row without a rank, so such rows need more to count. */
static bool is_sure(const struct histogram *histogram)
{
	return histogram->rows &&
	       (histogram->ranks.len || histogram->has_heading || histogram->has_total);
}

static void close_histogram(struct search *search)
{
	size_t *count = &search->input->histogram_count;
	bool is_chosen = search->open.rows && !*count;

	if (is_sure(&search->open))
		is_chosen = ++*count == search->wanted || !search->wanted;
	if (is_chosen) {
		struct histogram earlier = search->chosen;

		search->chosen = search->open;
		search->open = earlier;
	}
	histogram_free(&search->open);
}

/* Returns what is wrong with it, or NULL. */
static const char *add_row(struct histogram *histogram, const struct histogram_line *row)
{
	if (row->rank != UNKNOWN && (*map_at(&histogram->ranks, row->rank + 1))++)
		return "repeats a row, as if two histograms were mixed";
	if (!*row->name || strlen(row->name) > MAX_NAME_BYTES)
		return "has no class name";
	if (row->bytes > LOAD_MAX_TOTAL - histogram->bytes ||
	    row->instances > LOAD_MAX_TOTAL - histogram->instances)
		return "counts more than a heap holds";
	if (histogram->rows > MAX_ROWS)
		return "is past the limit of 2,000,000 classes";
	histogram->instances += row->instances;
	histogram->bytes += row->bytes;
	histogram->is_unended = row->is_unended;
	if (class_is_filler(row->name)) {
		histogram->has_fillers = true;
		histogram->filler_bytes += row->bytes;
	} else {
		vec_push(&histogram->classes,
			 (struct capture_class){ xstrdup(row->name), row->instances, row->bytes });
	}
	return NULL;
}

static void find_fault(struct histogram *histogram, const struct histogram_line *line,
		       const char *fault)
{
	histogram->faulty_line = histogram->fault ? histogram->faulty_line : line->number;
	histogram->fault = histogram->fault ?: fault;
}

static void take_row(struct search *search, const struct histogram_line *row)
{
	struct histogram *open = &search->open;
	bool has_rank = row->rank != UNKNOWN;

	if (!has_rank && (open->ranks.len || !*row->name))
		return;
	/* What came before only looked like rows. */
	if (has_rank && !open->ranks.len && !open->fault)
		histogram_free(open);
	if (row->rank == 1 && map_find(&open->ranks, 2))
		close_histogram(search);
	if (!open->rows++)
		open->pid = search->pid;
	search->pid = 0;
	find_fault(open, row, open->fault ?: add_row(open, row));
}

static void take_line(struct search *search, const struct histogram_line *line)
{
	struct histogram *open = &search->open;

	/* The end of a row is surely missing if the gzip stream has none, or if the name is. */
	if (line->is_unended && line->kind != LINE_TOTAL &&
	    (search->input->cut_short || !*line->name))
		return;
	if (line->kind == LINE_PID) {
		search->pid = (int)line->rank;
	} else if (line->kind == LINE_HEADING) {
		close_histogram(search);
		open->has_heading = true;
	} else if (line->kind == LINE_ROW) {
		take_row(search, line);
	} else if (line->kind == LINE_BROKEN_ROW && !map_find(&open->ranks, line->rank + 1) &&
		   (line->rank == 1 ? open->has_heading :
				      !!map_find(&open->ranks, line->rank ?: 1))) {
		open->rows++;
		find_fault(open, line, "is not a whole row");
	} else if (line->kind == LINE_TOTAL && open->rows) {
		open->has_total = true;
		open->total_instances = line->instances;
		open->total_bytes = line->bytes;
		close_histogram(search);
	}
}

static int search_text(struct search *search, struct error *err)
{
	struct input *input = search->input;
	struct histogram_reader reader = { 0 };
	struct histogram_line line;
	char *text;

	TRY(input_rest(input, &text, err));
	if (input->at + strlen(text) != input->len)
		return fail(err, EINVAL, "%s is damaged: a part of it is not text; copy it again",
			    input->name);
	histogram_text_prepare(text);
	input->len = input->at + strlen(text);
	input->histogram_count = 0;
	reader.next = text;
	reader.width = histogram_text_width(text);
	while (histogram_reader_next(&reader, &line))
		take_line(search, &line);
	histogram_reader_free(&reader);
	close_histogram(search);
	input->histogram_count = MAX(input->histogram_count, !!search->chosen.rows);
	return 0;
}

static int check(const struct search *search, struct error *err)
{
	const struct histogram *chosen = &search->chosen;
	const struct input *input = search->input;

	if (!input->histogram_count)
		return fail(err, EINVAL,
			    "%s has no row of a class histogram, and is not JSON; " INPUT_KINDS,
			    input->name);
	if (search->wanted > input->histogram_count)
		return fail(err, EINVAL, "%s has no histogram %zu; give --histogram at most %zu",
			    input->name, search->wanted, input->histogram_count);
	if (chosen->fault)
		return fail(err, EINVAL, "line %zu of %s %s" CURE, chosen->faulty_line, input->name,
			    chosen->fault);
	if (chosen->has_total &&
	    (chosen->bytes > chosen->total_bytes || chosen->instances > chosen->total_instances))
		return fail(err, EINVAL, "the rows of %s add up to more than its Total line" CURE,
			    input->name);
	return 0;
}

static void add_notes(const struct search *search, struct capture *capture)
{
	const struct histogram *chosen = &search->chosen;
	size_t count = search->input->histogram_count;

	if (!search->wanted && count > 1)
		capture_note(capture, NOTE_SEVERAL_HISTOGRAMS,
			     "This is the last of %zu histograms in the file. --histogram N picks "
			     "another, and 'lull diff FILE' compares the first with the last.",
			     count);
	if (chosen->has_fillers)
		capture_note(capture, NOTE_FILLERS_LEFT_OUT,
			     "The JVM's filler objects, %s, are left out of the total.",
			     show_size(chosen->filler_bytes).text);
	if (!chosen->has_total) {
		capture_note(capture, NOTE_ROWS_MISSING,
			     "The histogram is cut short: it has no Total line, so classes may be "
			     "missing%s.",
			     chosen->is_unended ? ", and the name in its last row may be cut" : "");
	} else if (chosen->bytes < chosen->total_bytes) {
		capture->quality.bytes_skipped = chosen->total_bytes - chosen->bytes;
		capture_note(capture, NOTE_ROWS_MISSING,
			     "The histogram's rows add up to less than its Total line: "
			     "some are missing.");
	} else {
		capture->quality.complete = true;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct capture_class *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

int load_histogram(struct input *input, struct capture *capture, struct error *err)
{
	struct search search = { input, input->histogram };
	struct histogram *chosen = &search.chosen;
	int ret = search_text(&search, err) ?: check(&search, err);

	*capture = (struct capture){
		.time_ns = UNKNOWN,
		.jvm = { .pid = chosen->pid, .start_time_ns = UNKNOWN },
		.quality = { .bytes_read = UNKNOWN,
			     .bytes_skipped = UNKNOWN,
			     .collections_during = UNKNOWN,
			     .events_lost = UNKNOWN,
			     .duration_ns = UNKNOWN },
		.heap = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
	};
	if (chosen->has_fillers)
		capture->heap.filler_bytes = chosen->filler_bytes;
	vec_for_each(class, &chosen->classes)
		vec_push(&capture->classes, *class);
	chosen->classes.len = 0;
	vec_sort(&capture->classes, largest_first);
	if (ret == 0)
		add_notes(&search, capture);
	histogram_free(chosen);
	return ret;
}
