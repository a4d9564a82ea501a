/* What the user asked of `lull watch`. */
#pragma once

#include "scan/discovery.h"

struct watch_settings {
	VEC(struct jvm_filter)
	filters; /* a JVM is watched if it passes any; there is at least one */
	enum clock_source clock;
	double budget; /* share of one core, for the whole host */
	uint64_t interval_ns; /* or 0, to go by the budget */
	uint64_t duration_ns; /* or 0 */
	double heap_threshold,
		cgroup_threshold; /* shares of the heap's maximum, and of the limit */
	uint64_t max_memory; /* of one capture */
	unsigned threads;
	const char *dir;
	uint64_t max_age_ns, max_bytes;
	const char *listen; /* HOST:PORT, or NULL */
};
