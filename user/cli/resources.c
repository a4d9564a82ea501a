#include "cli/resources.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/units.h"
#include "target/cgroup.h"

/* Symbols, the verifier and a ring buffer take about half of this, before any cap applies. */
#define DEFAULT_MAX_THREADS 4
#define LEAST_HEADROOM (24 * MIB)

unsigned resources_default_threads(void)
{
	uint64_t quota = cgroup_own_allowance().cpus;
	cpu_set_t set;
	/* The call fails only on a machine with more CPUs than the set holds. */
	uint64_t allowed = sched_getaffinity(0, sizeof(set), &set) ? CPU_SETSIZE : CPU_COUNT(&set);

	return MIN(MIN(allowed, quota), DEFAULT_MAX_THREADS);
}

uint64_t resources_default_memory(void)
{
	uint64_t headroom = cgroup_own_allowance().memory_headroom;

	/* The other half is for the JVM, which goes on growing. */
	return headroom == UNKNOWN ? UNKNOWN : headroom / 2;
}

int resources_give_way(struct error *err)
{
	autoclose int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	uint64_t headroom = cgroup_own_allowance().memory_headroom;

	/* Raising the score needs no rights. Where /proc is read-only, lull works all the same. */
	if (fd >= 0)
		dprintf(fd, "1000");
	/* Being the first to go is not enough: with memory.oom.group the kernel kills them all. */
	if (headroom < LEAST_HEADROOM)
		return fail(err, ENOMEM,
			    "lull's cgroup has only %s of memory left, and lull needs %s; run it "
			    "outside the JVM's cgroup, or raise the limit",
			    show_size(headroom).text, show_size(LEAST_HEADROOM).text);
	return 0;
}
