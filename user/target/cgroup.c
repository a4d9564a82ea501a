#include "target/cgroup.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "target/identity.h"

/* Version 1 shows "no limit" as a number just below 2^63. */
#define NO_REAL_LIMIT (1ULL << 62)
#define MAX_MEMBERS (1 << 16)

static const struct version {
	const char *line, *mount, *usage, *limit;
} versions[] = {
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.usage_in_bytes", "memory.limit_in_bytes" },
	{ "\n0::", "/sys/fs/cgroup", "memory.current", "memory.max" },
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

static struct cgroup_memory read_upwards(const struct process *viewer,
					 const struct version *version, char *group)
{
	struct cgroup_memory memory = { UNKNOWN, UNKNOWN };

	for (; strlen(group) >= strlen(version->mount); *strrchr(group, '/') = 0) {
		struct cgroup_memory own = { read_count(viewer, group, version->usage, UNKNOWN),
					     read_count(viewer, group, version->limit, UNKNOWN) };

		if (own.limit < MIN(memory.limit, NO_REAL_LIMIT))
			memory = own;
		else if (memory.usage == UNKNOWN)
			memory.usage = own.usage;
	}
	return memory;
}

struct cgroup_memory cgroup_memory_seen_by(const struct process *process,
					   const struct process *viewer)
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
			return read_upwards(viewer, version, group);
	}
	return (struct cgroup_memory){ UNKNOWN, UNKNOWN };
}

struct cgroup_memory cgroup_memory(const struct process *process)
{
	autoclose int self = open("/proc/self", O_PATH | O_CLOEXEC);
	struct cgroup_memory memory =
		cgroup_memory_seen_by(process, &(struct process){ .dir_fd = self });

	return memory.usage != UNKNOWN ? memory : cgroup_memory_seen_by(process, process);
}
