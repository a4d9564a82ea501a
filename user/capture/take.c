#include "capture/take.h"

#include "census/census.h"
#include "process/loaders.h"
#include "process/memory.h"
#include "trace/trace.h"

static bool has_half(const struct capture *capture)
{
	uint64_t counted = 0;

	vec_for_each(class, &capture->classes)
		counted += class->bytes;
	return capture->quality.complete || counted > capture->heap.used / 2;
}

int capture_take(struct jvm *jvm, const struct capture_options *options, struct capture *capture,
		 struct error *err)
{
	struct census_options census = { options->ranges, options->marks, options->sample_percent };
	struct scan_ctx scan;

	TRY(scan_begin(&scan, jvm->gc, &options->limits, err));
	jvm_describe(jvm, &capture->jvm);
	TRY(options->live ? trace_take(&scan, options->progress, capture, err) :
			    census_take(&scan, &census, capture, err));
	if (options->needs_half && !has_half(capture))
		return fail(err, ENODATA, "less than half of the heap could be read; try again");
	if (jvm->process)
		memory_take(&scan, jvm->process, capture);
	if (options->loaders)
		loaders_take(jvm->gc, &options->limits, capture);
	return 0;
}
