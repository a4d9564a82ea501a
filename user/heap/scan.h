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
	bool needs_marks; /* the mark words of objects, which a full collection overwrites */
};

/* Starts the clock. */
int scan_begin(struct scan_ctx *scan, struct gc *gc, const struct scan_limits *limits,
	       struct error *err) must_check;

/* Brings `stop` up to date, and returns it. Cheap, but for the scan's first thread only. */
int scan_check(struct scan_ctx *scan);

/* The same, and makes sure that a JVM taken for stopped has not run at all since the listing. */
int scan_confirm(struct scan_ctx *scan);

static inline bool scan_is_frozen(const struct scan_ctx *scan)
{
	return scan->frozen_cpu_ns != UNKNOWN;
}

enum urgency scan_urgency(const struct scan_ctx *scan);

/* Words why a scan has nothing to show, unless err says so already, and returns `code`. */
int scan_failed(const struct scan_ctx *scan, int code, struct error *err);
