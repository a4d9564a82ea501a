/*
 * The text of jcmd GC.class_histogram and jmap -histo. Whatever stands above the first row and
 * below the total is the user's own: a prompt, a date, a title.
 */
#include "base/map.h"
#include "base/units.h"
#include "model/load.h"

#define DIGITS "0123456789"
#define BLANKS " \t"
/* No JVM loads as many, and each costs more memory than its line. */
#define MAX_ROWS 2000000
#define MAX_NAME_BYTES (64 * KIB)

struct histogram {
	struct input *input;
	struct capture *capture;
	struct map *ranks; /* those seen, plus one */
	uint64_t rows, instances, bytes; /* fillers included */
	bool has_total;
	uint64_t total_instances, total_bytes;
};

/* Takes a number, and the blanks before it, if one of the bytes in `ends` or the end follows. */
static bool take_number(char **text, const char *ends, uint64_t *number)
{
	char *start = *text + strspn(*text, BLANKS);
	size_t digits = strspn(start, DIGITS);

	if (!digits || !strchr(ends, start[digits]))
		return false;
	*number = strtoull(start, NULL, 10);
	*text = start + digits + !!start[digits];
	return true;
}

/*
 * Drops the blanks around a name, and its module: " (java.base@21.0.10)". A module alone is no
 * name.
 */
static char *trim_name(char *name)
{
	char *end = strchr(name, '\0'), *open;

	while (end > name && strchr(BLANKS, end[-1]))
		*--end = '\0';
	open = strrchr(name, '(');
	if (open && open > name && strchr(BLANKS, open[-1]) && end[-1] == ')')
		for (end = open; end > name && strchr(BLANKS, end[-1]);)
			*--end = '\0';
	name += strspn(name, BLANKS);
	return *name == '(' && end[-1] == ')' ? end : name;
}

static bool is_filler(const char *name)
{
	return !strcmp(name, "jdk.internal.vm.FillerObject") ||
	       !strcmp(name, "[Ljdk.internal.vm.FillerElement;") ||
	       !strcmp(name, "Ljdk.internal.vm.FillerArray;") ||
	       !strcmp(name, "[Ljdk.internal.vm.FillerArray;");
}

static int refuse_line(const struct histogram *histogram, const char *what, struct error *err)
{
	return fail(err, EINVAL,
		    "line %zu of %s %s; keep one histogram to a file, as jcmd printed it",
		    histogram->input->line, histogram->input->name, what);
}

static int add_row(struct histogram *histogram, uint64_t rank, struct capture_class class,
		   struct error *err)
{
	struct capture *capture = histogram->capture;

	if (histogram->has_total || (*map_at(histogram->ranks, rank + 1))++)
		return refuse_line(histogram, "starts a second histogram, or repeats a row", err);
	if (!*class.name || strlen(class.name) > MAX_NAME_BYTES)
		return refuse_line(histogram, "has no class name", err);
	if (class.bytes > LOAD_MAX_TOTAL - histogram->bytes ||
	    class.instances > LOAD_MAX_TOTAL - histogram->instances)
		return refuse_line(histogram, "counts more than a heap holds", err);
	if (++histogram->rows > MAX_ROWS)
		return refuse_line(histogram, "is past the limit of 2,000,000 classes", err);
	histogram->instances += class.instances;
	histogram->bytes += class.bytes;
	if (is_filler(class.name)) {
		capture->heap.filler_bytes =
			class.bytes +
			(capture->heap.filler_bytes == UNKNOWN ? 0 : capture->heap.filler_bytes);
		return 0;
	}
	class.name = xstrdup(class.name);
	vec_push(&capture->classes, class);
	return 0;
}

static int take_line(struct histogram *histogram, char *line, struct error *err)
{
	struct capture_class class;
	bool has_rank;
	uint64_t rank;

	line += strspn(line, BLANKS);
	if (histogram->rows && !strncmp(line, "Total", strlen("Total")) && !histogram->has_total) {
		line += strlen("Total");
		line += strspn(line, BLANKS ":");
		histogram->has_total = take_number(&line, BLANKS, &histogram->total_instances) &&
				       take_number(&line, BLANKS, &histogram->total_bytes);
		return 0;
	}
	has_rank = take_number(&line, ":", &rank) && line[-1] == ':' && rank <= INT_MAX;
	if (has_rank && !histogram->rows && !line[strspn(line, BLANKS)]) {
		histogram->capture->jvm.pid = (int)rank;
		return 0;
	}
	/* A time of day starts like a row, but has no blank after its colon. */
	if (!has_rank || !strspn(line, BLANKS))
		return 0;
	/* A last line with no end may lack part of its name. */
	if (histogram->input->cut_short && histogram->input->at == histogram->input->len)
		return 0;
	if (!take_number(&line, BLANKS, &class.instances) ||
	    !take_number(&line, BLANKS, &class.bytes))
		return histogram->rows && !histogram->has_total ?
			       refuse_line(histogram, "is not a whole row", err) :
			       0;
	class.name = trim_name(line);
	return add_row(histogram, rank, class, err);
}

static int largest_first(const void *left, const void *right)
{
	const struct capture_class *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

static int check_total(const struct histogram *histogram, struct error *err)
{
	struct capture *capture = histogram->capture;

	if (!histogram->has_total) {
		capture_note(capture, NOTE_ROWS_MISSING,
			     "The histogram is cut short: it has no Total line, so "
			     "classes may be missing.");
	} else if (histogram->bytes > histogram->total_bytes ||
		   histogram->instances > histogram->total_instances) {
		return fail(err, EINVAL,
			    "the rows of %s add up to more than its Total line; keep one histogram "
			    "to a file, as jcmd printed it",
			    histogram->input->name);
	} else if (histogram->bytes < histogram->total_bytes) {
		capture->quality.bytes_skipped = histogram->total_bytes - histogram->bytes;
		capture_note(capture, NOTE_ROWS_MISSING,
			     "The histogram's rows add up to less than its Total line: "
			     "some are missing.");
	} else {
		capture->quality.complete = true;
	}
	return 0;
}

int load_histogram(struct input *input, struct capture *capture, struct error *err)
{
	automap struct map ranks = { 0 };
	struct histogram histogram = { input, capture, &ranks };
	char *line;
	int ret;

	*capture = (struct capture){
		.time_ns = UNKNOWN,
		.jvm.start_time_ns = UNKNOWN,
		.quality = { .bytes_read = UNKNOWN,
			     .bytes_skipped = UNKNOWN,
			     .collections_during = UNKNOWN,
			     .events_lost = UNKNOWN,
			     .duration_ns = UNKNOWN },
		.heap = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
	};
	/* All of it first, so that the limit is on the whole. */
	TRY(input_rest(input, &line, err));
	while ((ret = input_line(input, &line, err)) > 0)
		TRY(take_line(&histogram, line, err));
	TRY(ret);
	if (!histogram.rows)
		return fail(err, EINVAL,
			    "%s has no row of a class histogram, and is not JSON; " INPUT_KINDS,
			    input->name);
	vec_sort(&capture->classes, largest_first);
	if (capture->heap.filler_bytes != UNKNOWN)
		capture_note(capture, NOTE_FILLERS_LEFT_OUT,
			     "The JVM's filler objects, %s, are left out of the total.",
			     show_size(capture->heap.filler_bytes).text);
	return check_total(&histogram, err);
}
