#include "capture/take.h"

#include "base/time.h"
#include "census/census.h"
#include "heap/still_heap.h"
#include "process/loaders.h"
#include "process/memory.h"

static bool has_half(const struct capture *capture)
{
	uint64_t counted = 0;

	vec_for_each(class, &capture->classes)
		counted += class->bytes;
	return capture->quality.complete || counted > capture->heap.used / 2;
}

struct live_options capture_live_options(const struct capture_options *options,
					 struct process *process)
{
	return (struct live_options){ options->limits,
				      options->spool_directory,
				      options->preferred_directory,
				      options->progress,
				      options->values,
				      options->sought,
				      options->waste,
				      process };
}

static int take_in_haste(struct jvm *jvm, const struct live_options *live, struct capture *capture,
			 struct text_map *loader_bytes, struct error *err)
{
	int ret = still_heap_take(jvm, &live->limits, err);
	uint64_t time_ns = time_read_ns(CLOCK_REALTIME);

	ret = ret ?: live_take(jvm->gc, live, capture, loader_bytes, err);
	still_heap_end(jvm);
	TRY(ret);
	/* What holds most of the heap was replaced during the copy, or is a running thread's. */
	if (!capture->quality.complete ||
	    (capture->unreached.len &&
	     capture->unreached.items->bytes > capture_total(capture).bytes))
		return -EAGAIN;
	capture->time_ns = time_ns;
	capture_note(capture, NOTE_NOT_MENDED,
		     "The heap was copied once, in haste, so what the application moved meanwhile "
		     "may be missing.");
	return 0;
}

int capture_take(struct jvm *jvm, const struct capture_options *options, struct capture *capture,
		 struct error *err)
{
	struct census_options census = { options->ranges, options->marks, options->sample_percent,
					 options->insisting_ns };
	struct live_options live = capture_live_options(options, jvm->process);
	autotextmap struct text_map loader_bytes = { 0 };
	struct scan_ctx scan;

	TRY(scan_begin(&scan, jvm->gc, &options->limits, err));
	jvm_describe(jvm, &capture->jvm);
	TRY(options->is_hasty ? take_in_haste(jvm, &live, capture, &loader_bytes, err) :
	    options->live     ? live_take(jvm->gc, &live, capture, &loader_bytes, err) :
				census_take(&scan, &census, capture, err));
	if (options->needs_half && !has_half(capture))
		return fail(err, ENODATA, "less than half of the heap could be read; try again");
	if (jvm->process)
		memory_take(&scan, jvm->process, capture);
	if (options->loaders)
		loaders_take(jvm->gc, &options->limits, capture);
	vec_for_each(group, &capture->loaders)
		if (capture_has_scope(capture, "reachable") &&
		    strcmp(group->name, BOOTSTRAP_LOADER) != 0)
			group->retained_bytes = *text_map_at(&loader_bytes, group->name);
	return 0;
}
