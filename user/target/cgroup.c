#include "target/cgroup.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "target/identity.h"

/* Version 1 shows "no limit" as a number just below 2^63. */
#define NO_REAL_LIMIT (1ULL << 62)
#define MAX_MEMBERS (1 << 16)

static const struct version {
	const char *line, *mount, *usage, *limit, *idle_cache, *kills;
} versions[] = {
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.usage_in_bytes", "memory.limit_in_bytes",
	  "\ntotal_inactive_file ", "memory.oom_control" },
	{ "\n0::", "/sys/fs/cgroup", "memory.current", "memory.max", "\ninactive_file ",
	  "memory.events" },
};

/* The first count in one of a group's files, or the first that is `wanted`; else UNKNOWN. */
static uint64_t read_count(const struct process *viewer, const char *group, const char *name,
			   uint64_t wanted)
{
	autofree char *path = xasprintf("%s/%s", group, name);
	int fd = process_open_path(viewer, path);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	uint64_t found = UNKNOWN, count;
	char line[32];

	for (int i = 0; file && found == UNKNOWN && i < MAX_MEMBERS; i++) {
		if (!fgets(line, sizeof(line), file))
			break;
		line[strcspn(line, "\n")] = 0;
		if (parse_count(line, &count) && (wanted == UNKNOWN || count == wanted))
			found = count;
	}
	if (file)
		fclose(file);
	return found;
}

static void open_gauge(const struct process *viewer, const struct version *version,
		       const char *group, struct cgroup_gauge *gauge)
{
	const char *names[] = { version->usage, version->limit, "memory.stat", version->kills };

	/* Version 1 counts a kill only in the victim's own group, which comes first. */
	for (size_t i = 0; gauge && i < ARRAY_SIZE(names); i++) {
		autofree char *path = xasprintf("%s/%s", group, names[i]);

		if (i == GAUGE_KILLS && gauge->fds[i] >= 0)
			continue;
		close_if_open(&gauge->fds[i]);
		gauge->fds[i] = process_open_path(viewer, path);
		gauge->idle_cache_key = version->idle_cache;
	}
}

static struct cgroup_memory read_upwards(const struct process *viewer,
					 const struct version *version, char *group,
					 struct cgroup_gauge *gauge)
{
	struct cgroup_memory memory = { UNKNOWN, UNKNOWN };

	for (; strlen(group) >= strlen(version->mount); *strrchr(group, '/') = 0) {
		struct cgroup_memory own = { read_count(viewer, group, version->usage, UNKNOWN),
					     read_count(viewer, group, version->limit, UNKNOWN) };

		if (own.limit < MIN(memory.limit, NO_REAL_LIMIT) || memory.usage == UNKNOWN)
			open_gauge(viewer, version, group, gauge);
		if (own.limit < MIN(memory.limit, NO_REAL_LIMIT))
			memory = own;
		else if (memory.usage == UNKNOWN)
			memory.usage = own.usage;
	}
	return memory;
}

static struct cgroup_memory look(const struct process *process, const struct process *viewer,
				 struct cgroup_gauge *gauge)
{
	autofree char *listed = process_read_file(process, "cgroup");
	autofree char *lines = xasprintf("\n%s", listed);
	const struct version *version = versions + !strstr(lines, versions[0].line);
	const char *line = strstr(lines, version->line);
	const char *path = line ? line + strlen(version->line) : "";
	/* A container has its own group at the mount, and not under its name. */
	int lengths[] = { (int)strcspn(path, "\n"), 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		autofree char *group = xasprintf("%s%.*s", version->mount, lengths[i], path);

		/* Across namespaces a name can lead to another group, such as lull's own. */
		if (read_count(viewer, group, "cgroup.procs", process->pid) != UNKNOWN)
			return read_upwards(viewer, version, group, gauge);
	}
	return (struct cgroup_memory){ UNKNOWN, UNKNOWN };
}

struct cgroup_memory cgroup_memory_seen_by(const struct process *process,
					   const struct process *viewer)
{
	return look(process, viewer, NULL);
}

static struct cgroup_memory look_both_ways(const struct process *process,
					   struct cgroup_gauge *gauge)
{
	autoclose int self = open("/proc/self", O_PATH | O_CLOEXEC);
	struct cgroup_memory memory = look(process, &(struct process){ .dir_fd = self }, gauge);

	return memory.usage != UNKNOWN ? memory : look(process, process, gauge);
}

struct cgroup_memory cgroup_memory(const struct process *process)
{
	return look_both_ways(process, NULL);
}

void cgroup_gauge_open(const struct process *process, struct cgroup_gauge *gauge)
{
	*gauge = (struct cgroup_gauge){ { -1, -1, -1, -1 }, "" };
	look_both_ways(process, gauge);
}

void cgroup_gauge_close(struct cgroup_gauge *gauge)
{
	for (size_t i = 0; i < NR_GAUGE_FILES; i++)
		close_if_open(&gauge->fds[i]);
}

/* The count that follows `key` in the file, or UNKNOWN. */
static uint64_t count_after(int fd, const char *key)
{
	char text[4 * KIB];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	uint64_t count;
	char *at;

	text[MAX(length, 0)] = 0;
	at = strstr(text, key);
	if (!at)
		return UNKNOWN;
	at += strlen(key);
	return parse_count(strsep(&at, "\n"), &count) ? count : UNKNOWN;
}

struct cgroup_memory cgroup_gauge_read(const struct cgroup_gauge *gauge)
{
	struct cgroup_memory memory = { count_after(gauge->fds[GAUGE_USAGE], ""),
					count_after(gauge->fds[GAUGE_LIMIT], "") };
	uint64_t idle = count_after(gauge->fds[GAUGE_STAT], gauge->idle_cache_key);

	if (memory.usage != UNKNOWN && idle != UNKNOWN)
		memory.usage -= MIN(memory.usage, idle);
	memory.limit = memory.limit < NO_REAL_LIMIT ? memory.limit : UNKNOWN;
	return memory;
}

uint64_t cgroup_gauge_kills(const struct cgroup_gauge *gauge)
{
	return count_after(gauge->fds[GAUGE_KILLS], "\noom_kill ");
}
