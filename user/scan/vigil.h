/* What can end a scan from outside: time, memory, Ctrl-C, and a JVM that exits or is stopped. */
#pragma once

#include <stdatomic.h>

#include "gc/gc.h"
#include "scan/limits.h"

struct vigil {
	struct gc *gc;
	const struct scan_limits *limits;
	uint64_t began_ns, next_look_ns;
	uint64_t frozen_cpu_ns; /* the CPU time of a JVM that is stopped; else UNKNOWN */
	/*
	 * Why readers must stop, or 0: -EINTR, -ETIMEDOUT, -ENOMEM, -ESRCH; or -ERESTART once the
	 * JVM was stopped or continued, which lasts until the next view.
	 */
	atomic_int stop;
};

/* What max_memory is compared with. */
uint64_t own_resident_bytes(void);

/* Starts the clock. */
int vigil_begin(struct vigil *vigil, struct gc *gc, const struct scan_limits *limits,
		struct error *err) must_check;

/* Brings `stop` up to date, and returns it. Cheap, but for the scan's first thread only. */
int vigil_check(struct vigil *vigil);

/* The same, and makes sure that a JVM taken for stopped has not run at all since the view. */
int vigil_confirm(struct vigil *vigil);

enum urgency vigil_urgency(const struct vigil *vigil);

/* Waits for a quiet point and takes a view at it. On failure the view is as it was. */
int vigil_view(struct vigil *vigil, struct heap_view *view, struct error *err) must_check;

/* The same, with the era that the view belongs to. */
int vigil_view_in_era(struct vigil *vigil, struct heap_view *view, uint64_t *era,
		      struct error *err) must_check;

/* Sleeps, while the back end keeps up with the collector. Returns `stop`. */
int vigil_sleep(struct vigil *vigil, uint64_t ns);

/* Runs work() on `count` threads, each with its own element of `states`, and keeps watch meanwhile.
 */
void vigil_run(struct vigil *vigil, void *(*work)(void *state), void *states, size_t state_size,
	       unsigned count);

/* For a reader that was told -EBUSY: waits a little, and tells whether to ask again. */
bool vigil_retry(const struct vigil *vigil, int result);

/* Words why a scan has nothing to show, unless err says so already, and returns `code`. */
int vigil_failed(const struct vigil *vigil, int code, struct error *err);
