/*
 * Decides how long a snapshot goes on from one marking to the next. If each full collection slides
 * most of the heap, nothing that was read lasts. A plain copy may still fit into one marking.
 */
#pragma once

#include "heap/heap.h"
#include "heap/scan.h"

struct process;

/* All zeroes at first, but for the first two. */
struct marking_plan {
	struct process *process; /* NULL if no copy may be taken */
	bool leaves_time_for_census;
	uint64_t last_marking;
	unsigned markings;
	bool has_copy, has_given_up;
	uint64_t lacking_bytes; /* 0, or the size of a copy for which there was no room */
};

/*
 * For each listing inside a marking. May stop the scan: with -ERESTART once it is to read a copy,
 * or with -ETIMEDOUT.
 */
void marking_plan_go_on(struct marking_plan *plan, struct scan_ctx *scan, struct heap *heap,
			uint64_t move_seq, uint64_t used_bytes);

/* Goes back from the copy, if there is one, to the running JVM. */
void marking_plan_end(struct marking_plan *plan, struct gc *gc);
