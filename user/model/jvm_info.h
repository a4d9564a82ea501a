/* Which JVM a capture or a recording of events is of. */
#pragma once

#include "base/alloc.h"

struct jvm_flag {
	char *name;
	bool is_boolean;
	int64_t value;
};

/* Strings are owned, hold bytes from the target as they came, and are NULL where unknown. */
struct jvm_info {
	int pid; /* or 0 */
	char *version; /* "21.0.10", "1.8.0_472" */
	char *collector; /* Serial, Parallel, CMS, G1, Shenandoah, ZGC or Epsilon */
	char *main; /* the main class or jar, without its arguments */
	char *container;
	uint64_t start_time_ns; /* since 1970, or UNKNOWN */
	VEC(struct jvm_flag) flags; /* those that shape the heap */
};

void jvm_info_free(struct jvm_info *jvm);
