#include "capture/saved.h"

#include "capture/plain_file.h"
#include "heap/core_jvm.h"
#include "hprof/read/read.h"
#include "model/load.h"

static int plain_file(struct input *input, const struct capture_options *options, struct error *err)
{
	return plain_file_of(input, options->spool_directory, options->preferred_directory,
			     options->progress, err);
}

int jvm_open_core(struct input *input, const struct capture_options *options, const char *jdk,
		  struct jvm *jvm, struct error *err)
{
	int fd = plain_file(input, options, err);

	*jvm = (struct jvm){ 0 };
	return fd < 0 ? fd : core_jvm_open(fd, input->name, jdk, jvm, err);
}

static int capture_of_core(struct input *input, const struct capture_options *options,
			   const char *jdk, struct capture *capture, struct error *err)
{
	struct jvm jvm;
	int ret = jvm_open_core(input, options, jdk, &jvm, err) ?:
			  capture_take(&jvm, options, capture, err);

	jvm_close(&jvm, false);
	return ret;
}

static int capture_of_dump(struct input *input, const struct capture_options *options,
			   struct capture *capture, struct error *err)
{
	const struct live_options live = capture_live_options(options, NULL);
	autoclose int fd = plain_file(input, options, err);

	return fd < 0 ? fd : hprof_read(fd, input->name, &live, capture, err);
}

int capture_of_input(struct input *input, const struct capture_options *options, const char *jdk,
		     struct capture *capture, struct error *err)
{
	if (!input_has_heap(input))
		return load_capture(input, capture, err);
	if (input->histogram)
		return fail(err, EINVAL,
			    "%s is no log with several histograms; leave out --histogram",
			    input->name);
	return input->kind == INPUT_CORE ? capture_of_core(input, options, jdk, capture, err) :
					   capture_of_dump(input, options, capture, err);
}
