/* The options that bound a scan. */
#pragma once

#include "cli/options.h"
#include "heap/limits.h"

enum { OPTION_TIMEOUT = OPTION_OWN, OPTION_THREADS, OPTION_MAX_MEMORY, OPTION_AFTER_LIMITS };

#define OPTION_ENTRIES_LIMITS(default_timeout)                                              \
	OPTION_ENTRY_CLOCK,                                                                 \
		{ "timeout", OPTION_TIMEOUT, "TIME", 0,                                     \
		  "Settle for what has been read by then (default: " default_timeout ")" }, \
		OPTION_ENTRIES_RESOURCES

#define OPTION_ENTRIES_RESOURCES                                                               \
	{ "threads", OPTION_THREADS, "N", 0, "Readers (default: one for each CPU, up to 4)" }, \
	{                                                                                      \
		"max-memory", OPTION_MAX_MEMORY, "SIZE", 0,                                    \
			"Cap on lull's own memory (default: half of what its cgroup has left)" \
	}

/* For a command's take(). */
int limits_take(int key, const char *value, struct scan_limits *limits, struct error *err);

/* Fills in what the user left out. */
void limits_settle(struct scan_limits *limits, const struct options *options, uint64_t timeout_ns);
