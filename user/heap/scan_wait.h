/* How a scan waits, for its threads or for time to pass, while it keeps up with the collector. */
#pragma once

#include "heap/scan.h"

/* Sleeps, while the back end keeps up with the collector. Returns `stop`. */
int scan_sleep(struct scan_ctx *scan, uint64_t ns);

/* Runs work() on `count` threads, each with its own element of `states`, and checks `stop`. */
void scan_run_threads(struct scan_ctx *scan, void *(*work)(void *state), void *states,
		      size_t state_size, unsigned count);

/* For a reader that was told -EBUSY: waits a little, and tells whether to ask again. */
bool scan_retry(const struct scan_ctx *scan, int result);
