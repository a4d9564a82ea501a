/* Makes a capture of an HPROF dump, as `--live` does of a JVM. docs/crashes.md gives the method. */
#pragma once

#include "live/live.h"

/*
 * `fd` is of a plain file, and stays the caller's. Fills a zeroed capture, which the caller frees
 * whatever the outcome. A dump that is cut short or damaged gives what it has, marked incomplete.
 */
int hprof_read(int fd, const char *name, const struct live_options *options,
	       struct capture *capture, struct error *err) must_check;
