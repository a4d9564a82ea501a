/* Takes a whole capture of an opened JVM. The command line and `lull watch` both come here. */
#pragma once

#include "base/meter.h"
#include "heap/jvm.h"
#include "heap/limits.h"
#include "live/live.h"

struct capture_options {
	struct scan_limits limits;
	/* At most one of these two. With neither, it is a census. */
	bool live;
	double sample_percent;
	bool ranges, marks; /* of a census: see census_options */
	uint64_t insisting_ns; /* likewise */
	bool loaders;
	bool values, waste; /* with `live` */
	struct sought_objects *sought; /* likewise; may be NULL */
	/* An incomplete capture with at most half of the used heap fails, with -ENODATA. */
	bool needs_half;
	/* Reads a plain copy, or fails with -EAGAIN: see heap/still_heap.h. Needs the poll clock.
	 */
	bool is_hasty;
	progress_handler *progress; /* may be NULL */
	const char *spool_directory, *preferred_directory; /* see live_options */
};

/*
 * Fills a zeroed capture, which the caller frees whatever the outcome. Running out of time or
 * memory is no error if anything was read: the capture is then marked incomplete, and its notes say
 * why.
 */
int capture_take(struct jvm *jvm, const struct capture_options *options, struct capture *capture,
		 struct error *err) must_check;

/* `process` may be NULL. */
struct live_options capture_live_options(const struct capture_options *options,
					 struct process *process);
