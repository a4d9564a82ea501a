/* Takes a `--live` capture: a snapshot's references become a graph, and that is analysed. */
#pragma once

#include "base/meter.h"
#include "base/text_map.h"
#include "gc/gc.h"
#include "heap/limits.h"
#include "live/sought.h"
#include "model/capture.h"

struct process;

struct live_options {
	struct scan_limits limits;
	/* For what passes limits.max_memory: as spool_file_open() takes them. Each may be NULL. */
	const char *spool_directory, *preferred_directory;
	progress_handler *progress; /* may be NULL */
	bool values;
	struct sought_objects *sought; /* may be NULL */
	bool finds_waste;
	struct process *process; /* may be NULL */
};

/*
 * Fills a zeroed capture as census_take() does. If the graph cannot be had within the limits, the
 * capture is that census, marked incomplete. `loader_bytes` gets what the loaders of each class
 * retain.
 */
int live_take(struct gc *gc, const struct live_options *options, struct capture *capture,
	      struct text_map *loader_bytes, struct error *err) must_check;
