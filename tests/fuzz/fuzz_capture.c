/*
 * Saved captures and recordings. Whatever loads is written in every format and view, and must save
 * to a file that loads as the same. After a form feed comes a second capture, to compare it with.
 */
#include "fuzz.h"

#include "export/format.h"
#include "model/focus.h"
#include "model/json.h"

static FILE *nowhere;

static bool load(const void *bytes, size_t size, struct capture *capture)
{
	autoinput struct input input = { 0 };
	struct error err = { "" };

	if (input_of(bytes, size, &input, &err) == 0 && load_capture(&input, capture, &err) == 0)
		return true;
	check_refusal(&err);
	return false;
}

static char *saved(const struct capture *capture)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	capture_write_json(capture, out);
	fclose(out);
	return text;
}

static void check_saving(const struct capture *capture)
{
	autocapture struct capture copy = { 0 };
	autofree char *first = saved(capture), *second = NULL;
	bool loads = load(first, strlen(first), &copy);

	assert(loads);
	second = saved(&copy);
	assert(!strcmp(first, second));
}

static void write_all(const struct capture *capture, const struct diff *diff)
{
	for (const struct view *view = views; view->name; view++) {
		struct report report = { capture, view, TOP_DEFAULT, view->id % 2 ? 60 : 0 };

		if (!view_has_data(view, capture) ||
		    (diff && (!view->build || !view_has_data(view, diff->before.capture))))
			continue;
		for (const struct format *const *format = formats; *format; format++) {
			if ((*format)->can_show && !(*format)->can_show(view))
				continue;
			if (diff && (*format)->write_diff)
				(*format)->write_diff(&report, diff, nowhere);
			if (!diff && (*format)->write)
				(*format)->write(&report, nowhere);
		}
	}
}

/* Returns whether the bytes are a recording. */
static bool replay(const void *bytes, size_t size, const struct recording_writer *writer)
{
	autoinput struct input input = { 0 };
	struct recording_header header = { 0 };
	struct recording_summary summary;
	struct error err = { "" };
	int ret;

	if (input_of(bytes, size, &input, &err) < 0 || input.kind != INPUT_RECORDING)
		return false;
	ret = load_recording_header(&input, &header, &err);
	if (ret == 0) {
		void *state = writer->begin(&header, nowhere);

		ret = load_recording_events(&input, &header, writer->event, state, &summary, &err);
		writer->end(state, &summary);
	}
	if (ret < 0)
		check_refusal(&err);
	jvm_info_free(&header.jvm);
	free((char *)header.clock);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *second = memchr(data, '\f', size);
	autocapture struct capture before = { 0 }, after = { 0 };
	struct diff diff = { { "before", &before }, { "after", &after } };

	nowhere = nowhere ?: fopen("/dev/null", "we");
	for (const struct format *const *format = formats; *format; format++)
		if ((*format)->recording && !replay(data, size, (*format)->recording))
			break;
	if (!load(data, second ? (size_t)(second - data) : size, &before))
		return 0;
	check_saving(&before);
	if (!second) {
		write_all(&before, NULL);
		/* In the seeds, the first is a field and the second a class. */
		focus_apply(&(struct focus){ size % 2 ? "B.c" : "a.D" }, &before);
		write_all(&before, NULL);
	} else if (load(second + 1, data + size - second - 1, &after)) {
		if (diff_align(&diff, &before, &after, size % 2, &(struct error){ "" }) < 0)
			return 0;
		diff_assess(&diff);
		write_all(&after, &diff);
		diff_free(&diff);
	}
	return 0;
}
