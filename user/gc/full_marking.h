/*
 * While a full collection marks, nothing moves and no thread runs. For a JVM that leaves no gap
 * between collections, that is the only quiet point. Reading there competes with the collector for
 * the cores, so it is allowed only once a full collection has cut a scan short.
 */
#pragma once

#include "hotspot/vm.h"
#include "probe/probes.h"

/* It begins as all zeroes, but for the first group. */
struct full_marking {
	const struct vm *vm;
	/* The collector's last phase in which every object and reference is still in its place. */
	char last_quiet_phase;

	struct probes *probes; /* NULL until it is allowed */
	bool has_first_count, was_tried;
	uint32_t first_count; /* of full collections */
	uint64_t attached_ns, gap_began_ns, gaps_ns;
	/* The JVM stands still inside a marking, for as long as its CPU time is this. */
	bool is_stopped_inside;
	uint64_t stopped_cpu_ns;
};

/* For each attempt at a listing, with the count of full collections. For one thread. */
void full_marking_poll(struct full_marking *marking, uint32_t full_collections);
void full_marking_close(struct full_marking *marking, bool exiting);

/* A number of its own for the marking that is under way; 0 if none is, or none may be read. */
static inline uint32_t full_marking_now(const struct full_marking *marking)
{
	uint32_t seq = marking->probes ? probes_state(marking->probes)->marking_seq : 0;

	if (marking->is_stopped_inside && source_state(marking->vm->source) == SOURCE_STOPPED &&
	    source_cpu_ns(marking->vm->source) == marking->stopped_cpu_ns)
		return UINT16_MAX;
	return seq % 2 ? seq : 0;
}

/* Of the time since it was allowed, from 1 to 100; or 0 if it never was. */
unsigned full_marking_collecting_percent(struct full_marking *marking);
