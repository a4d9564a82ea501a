/* The text of jcmd and jmap. Whatever loads must give the same totals when lull prints it so. */
#include "fuzz.h"

#include "export/format.h"

static int load(const void *bytes, size_t size, struct capture *capture, struct error *err)
{
	autoinput struct input input = { 0 };

	TRY(input_of(bytes, size, &input, err));
	return load_histogram(&input, capture, err);
}

static struct class_share total(const struct capture *capture)
{
	struct class_share sum = { NO_INDEX };

	vec_for_each(class, &capture->classes) {
		assert(*class->name && class->bytes <= LOAD_MAX_TOTAL - sum.bytes);
		assert(class == capture->classes.items || class->bytes <= class[-1].bytes);
		sum.instances += class->instances;
		sum.bytes += class->bytes;
	}
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autocapture struct capture capture = { 0 }, copy = { 0 };
	struct error err = { "" };
	autofree char *text = NULL;
	size_t length;
	FILE *out;
	int ret;

	if (load(data, size, &capture, &err) < 0) {
		check_refusal(&err);
		return 0;
	}
	if (!capture.classes.len)
		return 0;
	out = open_memstream(&text, &length);
	format_histo.write(&(struct report){ &capture, &views[VIEW_CLASS] }, out);
	fclose(out);
	ret = load(text, length, &copy, &err);
	assert(ret == 0 && copy.quality.complete);
	/* Once its second bracket has gone as a module, a name can be a filler's. */
	if (copy.heap.filler_bytes != UNKNOWN)
		return 0;
	assert(total(&copy).instances == total(&capture).instances);
	assert(total(&copy).bytes == total(&capture).bytes);
	return 0;
}
