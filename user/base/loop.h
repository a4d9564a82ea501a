/* Tells, in constant memory, that a walk along the target's links goes round in a circle. */
#pragma once

#include "base/base.h"

/* All zeroes before the first step. */
struct loop_guard {
	vaddr_t kept;
	uint64_t steps;
};

/*
 * Brent's method: true only for a node met before, and within three times the steps to the first.
 */
static inline bool loop_closes(struct loop_guard *guard, vaddr_t node)
{
	if (guard->steps && node == guard->kept)
		return true;
	guard->steps++;
	if (powerof2(guard->steps))
		guard->kept = node;
	return false;
}
