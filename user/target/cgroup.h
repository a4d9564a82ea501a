/* The memory limit that a process runs under, in either version of cgroups. */
#pragma once

#include "target/process.h"

/*
 * Of the group, its own or one above, that has the lowest limit; with no limit, of its own. Usage
 * includes the page cache. Either may be UNKNOWN.
 */
struct cgroup_memory {
	uint64_t usage, limit;
};

/* Looks under /sys/fs/cgroup in the root of `viewer`, which is lull or the process itself. */
struct cgroup_memory cgroup_memory_seen_by(const struct process *process,
					   const struct process *viewer);

/* Tries both. */
struct cgroup_memory cgroup_memory(const struct process *process);
