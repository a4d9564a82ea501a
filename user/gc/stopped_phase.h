/* What the collector of a JVM that stands still in a pause was doing, by its threads' stacks. */
#pragma once

#include "hotspot/vm.h"

struct stopped_phase {
	const char *name; /* such as "full, compacting" */
	bool is_quiet; /* every object and reference is still in its place */
};

struct stopped_phase stopped_phase_find(const struct vm *vm);
