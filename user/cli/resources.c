#include "cli/resources.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"

/* Version 1 shows "no limit" as a number just below 2^63. */
#define NO_REAL_LIMIT (1ULL << 62)
/* Symbols, the verifier and a ring buffer take about half of this, before any cap applies. */
#define LEAST_HEADROOM (24 * MIB)

/* The word after `key` in a file, or its first word without one. UNKNOWN if that is no count. */
static uint64_t read_figure(const char *directory, const char *name, const char *key)
{
	autofree char *path = xasprintf("%s/%s", directory, name);
	FILE *file = fopen(path, "re");
	uint64_t figure = UNKNOWN;
	char word[64];

	if (!file)
		return UNKNOWN;
	while (key && fscanf(file, "%63s", word) == 1 && strcmp(word, key) != 0)
		;
	if (fscanf(file, "%63s", word) != 1 || !parse_count(word, &figure))
		figure = UNKNOWN;
	fclose(file);
	return figure;
}

static uint64_t headroom_of(uint64_t limit, uint64_t usage, uint64_t idle_cache)
{
	if (limit >= NO_REAL_LIMIT || usage == UNKNOWN)
		return UNKNOWN;
	if (idle_cache != UNKNOWN)
		usage -= MIN(usage, idle_cache);
	return limit - MIN(limit, usage);
}

static uint64_t cpus_of(uint64_t quota, uint64_t period)
{
	return quota == UNKNOWN || period == UNKNOWN || !period ? UNKNOWN : MAX(quota / period, 1);
}

static struct allowance read_v1(const char *group)
{
	return (struct allowance){
		cpus_of(read_figure(group, "cpu.cfs_quota_us", NULL),
			read_figure(group, "cpu.cfs_period_us", NULL)),
		headroom_of(read_figure(group, "memory.limit_in_bytes", NULL),
			    read_figure(group, "memory.usage_in_bytes", NULL),
			    read_figure(group, "memory.stat", "total_inactive_file")),
	};
}

static struct allowance read_v2(const char *group)
{
	/* cpu.max is "QUOTA PERIOD". */
	uint64_t quota = read_figure(group, "cpu.max", NULL);
	autofree char *quota_text = xasprintf("%" PRIu64, quota);

	return (struct allowance){
		cpus_of(quota, read_figure(group, "cpu.max", quota_text)),
		headroom_of(read_figure(group, "memory.max", NULL),
			    read_figure(group, "memory.current", NULL),
			    read_figure(group, "memory.stat", "inactive_file")),
	};
}

/* Going up to the mount also finds a container's group, which is mounted there under no name. */
static void tighten(struct allowance *allowance, const char *root, const char *controllers,
		    char *path)
{
	for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
		autofree char *group = NULL;
		struct allowance own;

		*end = '\0';
		group = xasprintf("%s/%s%s", root, controllers, path);
		own = *controllers ? read_v1(group) : read_v2(group);
		allowance->cpus = MIN(allowance->cpus, own.cpus);
		allowance->memory_headroom = MIN(allowance->memory_headroom, own.memory_headroom);
	}
}

struct allowance allowance_read(const char *membership, const char *root)
{
	struct allowance allowance = { UNKNOWN, UNKNOWN };
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX];

	if (!file)
		return allowance;
	/* "4:memory:/path" in version 1, "0::/path" in version 2. */
	while (fgets(line, sizeof(line), file)) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest)
			tighten(&allowance, root, controllers, strsep(&rest, "\n"));
	}
	fclose(file);
	return allowance;
}

static struct allowance own_allowance(void)
{
	return allowance_read("/proc/self/cgroup", "/sys/fs/cgroup");
}

unsigned resources_cpus(void)
{
	uint64_t quota = own_allowance().cpus;
	cpu_set_t set;
	/* The call fails only on a machine with more CPUs than the set holds. */
	uint64_t allowed = sched_getaffinity(0, sizeof(set), &set) ? CPU_SETSIZE : CPU_COUNT(&set);

	return MIN(allowed, quota);
}

uint64_t resources_default_memory(void)
{
	uint64_t headroom = own_allowance().memory_headroom;

	/* The other half is for the JVM, which goes on growing. */
	return headroom == UNKNOWN ? UNKNOWN : headroom / 2;
}

int resources_give_way(struct error *err)
{
	autoclose int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	uint64_t headroom = own_allowance().memory_headroom;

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
