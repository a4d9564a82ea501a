/* What the user asked of `lull watch`. */
#pragma once

#include "process/discovery.h"
#include "watch/access.h"

struct watch_settings {
	/* A JVM is watched if it passes any. There is at least one. */
	VEC(struct jvm_filter) filters;
	enum clock_source clock;
	double budget; /* share of one core, for the whole host */
	uint64_t interval_ns; /* or 0, to go by the budget */
	uint64_t duration_ns; /* or 0 */
	double heap_threshold, cgroup_threshold; /* shares of the limits */
	uint64_t max_memory; /* of one capture */
	uint64_t (*spare_memory)(void); /* a further cap, asked for at each capture */
	unsigned threads;
	unsigned full_heap_threads; /* such a heap may have to be read within one marking */
	bool samples_allocations, reads_after_end;
	const char *dir;
	uint64_t max_age_ns, max_bytes;
	const char *listen; /* HOST:PORT, or NULL */
	struct access access;
};
