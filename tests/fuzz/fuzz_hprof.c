/* Heap dumps. Whatever is read must save to a file that loads. */
#include "fuzz.h"

#include "capture/saved.h"
#include "export/format.h"
#include "model/json.h"

static void check_saving(const struct capture *capture)
{
	autocapture struct capture copy = { 0 };
	autoinput struct input input = { 0 };
	autofree char *text = NULL;
	struct error err = { "" };
	size_t size;
	FILE *out = open_memstream(&text, &size);

	capture_write_json(capture, out);
	fflush(out);
	if (input_of(text, size, &input, &err) < 0 || load_capture(&input, &copy, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		abort();
	}
	format_text.write(&(struct report){ capture, &views[VIEW_OWNER] }, out);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct capture_options options = { { .timeout_ns = UNKNOWN, 1, UNKNOWN },
						 .live = true,
						 .values = size % 2,
						 .waste = size / 2 % 2 };
	autocapture struct capture capture = { 0 };
	autoinput struct input input = { 0 };
	struct error err = { "" };

	if (input_of(data, size, &input, &err) < 0 || input.kind != INPUT_HPROF)
		return 0;
	if (capture_of_input(&input, &options, NULL, &capture, &err) < 0)
		check_refusal(&err);
	else
		check_saving(&capture);
	return 0;
}
