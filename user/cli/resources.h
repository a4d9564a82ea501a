/* What lull may take. Under `kubectl exec` it shares a cgroup, and its limits, with the JVM. */
#pragma once

#include "base/error.h"

/* The tightest limits of a process's cgroup and those above it, v1 or v2. UNKNOWN is no limit. */
struct allowance {
	uint64_t cpus; /* the quota, rounded down, and at least 1 */
	uint64_t memory_headroom; /* the limit less the usage; idle page cache counts as free */
};

/* `membership` is a /proc/PID/cgroup file, and `root` is where cgroups are mounted. */
struct allowance allowance_read(const char *membership, const char *root);

/* Within this process's affinity and quota. */
unsigned resources_cpus(void);

/* Bytes, or UNKNOWN for no cap. */
uint64_t resources_default_memory(void);

/*
 * Before a JVM is opened. Fails if lull's cgroup has too little room for that, and asks the kernel
 * to kill lull and not the JVM if memory runs out later.
 */
int resources_give_way(struct error *err) must_check;
