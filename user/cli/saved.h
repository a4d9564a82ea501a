/* The options for a heap dump or a core, which `report` and `diff` share. */
#pragma once

#include "capture/saved.h"
#include "cli/limits.h"

enum { OPTION_VALUES = OPTION_AFTER_LIMITS, OPTION_SPOOL, OPTION_AFTER_SAVED };

#define OPTION_ENTRIES_SAVED                                                               \
	OPTION_ENTRY_JDK,                                                                  \
	{                                                                                  \
		"spool", OPTION_SPOOL, "DIR", 0,                                           \
			"Where to unpack it, and keep what passes --max-memory (default: " \
			"/var/tmp)"                                                        \
	}

/* For a command's take(): those and the limits. */
int saved_take(int key, const char *value, struct capture_options *take, struct error *err);

/*
 * Makes a capture of any input but a recording. `take` is as the user gave it, and `view` may be
 * NULL.
 */
int saved_capture(struct input *input, struct capture_options take, const struct options *options,
		  const struct view *view, struct capture *capture, struct error *err) must_check;
