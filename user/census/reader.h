/* The threads of a census. Each turns jobs into verified segments, or says why it cannot. */
#pragma once

#include "census/jobs.h"
#include "heap/scan.h"

struct region_reader {
	const struct scan_ctx *scan;
	struct job_queue *queue;
	struct walker walker;
	struct object_map map;
};

/* Takes a struct region_reader, for scan_run_threads(). */
void *region_reader_work(void *state);
