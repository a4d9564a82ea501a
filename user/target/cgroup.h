/* The limits that a process runs under, in either version of cgroups. */
#pragma once

#include "target/process.h"

/*
 * Of the group, its own or one above, that has the lowest limit; with no limit, of its own. Usage
 * includes the page cache. Either may be UNKNOWN.
 */
struct cgroup_memory {
	uint64_t usage, limit;
};

/* Looks under /sys/fs/cgroup in the root of `viewer`, or with NULL in lull's own. */
struct cgroup_memory cgroup_memory_seen_by(const struct process *process,
					   const struct process *viewer);

/* Looks in lull's root, and then in the process's. */
struct cgroup_memory cgroup_memory(const struct process *process);

enum { GAUGE_USAGE, GAUGE_LIMIT, GAUGE_STAT, GAUGE_KILLS, NR_GAUGE_FILES };

/*
 * The same group's files, kept open: cheap to read again, and readable after the process is gone.
 */
struct cgroup_gauge {
	int fds[NR_GAUGE_FILES];
	const char *idle_cache_key;
};

void cgroup_gauge_open(const struct process *process, struct cgroup_gauge *gauge);
void cgroup_gauge_close(struct cgroup_gauge *gauge);

/*
 * Here usage is the working set: it leaves out the idle page cache, which the kernel drops first.
 */
struct cgroup_memory cgroup_gauge_read(const struct cgroup_gauge *gauge);

/* How many of the group's processes the kernel has killed for memory, or UNKNOWN. */
uint64_t cgroup_gauge_kills(const struct cgroup_gauge *gauge);

/* The tightest limits of a process's group and those above it. UNKNOWN is no limit. */
struct cgroup_allowance {
	uint64_t cpus; /* the quota, rounded down, and at least 1 */
	uint64_t memory_headroom; /* the limit less the working set */
};

struct cgroup_allowance cgroup_allowance_seen_by(const struct process *process,
						 const struct process *viewer);
struct cgroup_allowance cgroup_own_allowance(void);
