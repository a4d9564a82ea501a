#include "snapshot/marking_plan.h"

#include "heap/still_heap.h"
#include "target/resident.h"

/* A copy takes as much memory as the heap, so a few markings are spent without one first. */
#define MARKINGS_BEFORE_COPY 8
/* Of what the host has to spare, where nothing else would protect the JVM. */
#define HOST_SHARE 3
#define CENSUS_SHARE 4
#define MAX_CENSUS_NS (10 * NS_PER_S)

/* The references take up to half as much again. The copy is gone before they are analysed. */
static bool has_room(const struct scan_limits *limits, uint64_t bytes)
{
	uint64_t left = limits->max_memory - MIN(limits->max_memory, resident_own_bytes());

	return bytes + bytes / 2 <= left && bytes <= resident_host_spare_bytes() / HOST_SHARE;
}

void marking_plan_go_on(struct marking_plan *plan, struct scan_ctx *scan, struct heap *heap,
			uint64_t move_seq, uint64_t used_bytes)
{
	uint64_t timeout_ns = scan->limits->timeout_ns;

	if (move_seq == plan->last_marking || scan_is_frozen(scan))
		return;
	plan->last_marking = move_seq;
	if (++plan->markings < MARKINGS_BEFORE_COPY)
		return;
	if (plan->leaves_time_for_census &&
	    time_now_ns() - scan->began_ns >
		    timeout_ns - MIN(timeout_ns / CENSUS_SHARE, MAX_CENSUS_NS)) {
		plan->has_given_up = true;
		scan->stop = -ETIMEDOUT;
		return;
	}
	if (plan->markings % MARKINGS_BEFORE_COPY || !plan->process)
		return;
	plan->lacking_bytes = has_room(scan->limits, used_bytes) ? 0 : used_bytes;
	plan->has_copy = !plan->lacking_bytes &&
			 still_heap_take_marking(plan->process, heap, scan, used_bytes) == 0;
	if (plan->has_copy)
		scan->stop = -ERESTART;
}

void marking_plan_end(struct marking_plan *plan, struct gc *gc)
{
	if (plan->has_copy)
		still_heap_end_marking(plan->process, gc);
	plan->has_copy = false;
}
