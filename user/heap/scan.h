/* What can end a scan from outside: time, memory, Ctrl-C, and a JVM that exits or is stopped. */
#pragma once

#include <stdatomic.h>

#include "gc/gc.h"
#include "heap/limits.h"

struct scan_ctx {
	struct gc *gc;
	const struct scan_limits *limits;
	uint64_t began_ns, next_look_ns;
	uint64_t frozen_cpu_ns; /* the CPU time of a JVM that is stopped; else UNKNOWN */
	/*
	 * Why readers must stop, or 0: -EINTR, -ETIMEDOUT, -ENOMEM, -ESRCH; or -ERESTART once the
	 * JVM was stopped or continued, which lasts until the next listing.
	 */
	atomic_int stop;
};

/* What max_memory is compared with. */
uint64_t own_resident_bytes(void);

/* Starts the clock. */
int scan_begin(struct scan_ctx *scan, struct gc *gc, const struct scan_limits *limits,
	       struct error *err) must_check;

/* Brings `stop` up to date, and returns it. Cheap, but for the scan's first thread only. */
int scan_check(struct scan_ctx *scan);

/* The same, and makes sure that a JVM taken for stopped has not run at all since the listing. */
int scan_confirm(struct scan_ctx *scan);

enum urgency scan_urgency(const struct scan_ctx *scan);

/* Waits for a quiet point and takes a listing at it. On failure the listing is as it was. */
int scan_list_heap(struct scan_ctx *scan, struct heap_listing *listing,
		   struct error *err) must_check;

/* The same, with the era that the listing belongs to. */
int scan_list_heap_with_seq(struct scan_ctx *scan, struct heap_listing *listing, uint64_t *move_seq,
			    struct error *err) must_check;

/* Sleeps, while the back end keeps up with the collector. Returns `stop`. */
int scan_sleep(struct scan_ctx *scan, uint64_t ns);

/* Runs work() on `count` threads, each with its own element of `states`, and keeps watch meanwhile.
 */
void scan_run_threads(struct scan_ctx *scan, void *(*work)(void *state), void *states,
		      size_t state_size, unsigned count);

/* For a reader that was told -EBUSY: waits a little, and tells whether to ask again. */
bool scan_retry(const struct scan_ctx *scan, int result);

/* Words why a scan has nothing to show, unless err says so already, and returns `code`. */
int scan_failed(const struct scan_ctx *scan, int code, struct error *err);
