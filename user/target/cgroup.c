#include "target/cgroup.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "target/identity.h"

#define MOUNT "/sys/fs/cgroup"
/* Version 1 shows "no limit" as a number just below 2^63. */
#define NO_REAL_LIMIT (1ULL << 62)
#define MAX_MEMBERS (1 << 16)

struct version {
	const char *files[NR_GAUGE_FILES], *idle_cache_key;
};

static const struct version v1 = { { "memory.usage_in_bytes", "memory.limit_in_bytes",
				     "memory.stat", "memory.oom_control" },
				   "total_inactive_file " };
static const struct version v2 = {
	{ "memory.current", "memory.max", "memory.stat", "memory.events" }, "inactive_file "
};

/* A process's group for one controller, or a group above it. */
struct group {
	const struct process *viewer; /* in whose root the path is; NULL for lull's */
	const struct version *version;
	char path[PATH_MAX];
	size_t mount_length; /* of the start of the path */
};

/* Its lines are "4:cpu,memory:/path" in version 1, and "0::/path" in version 2. */
static struct group group_of(const struct process *process, const struct process *viewer,
			     const char *controller)
{
	autofree char *lines = process_read_file(process, "cgroup");
	autofree char *wanted = xasprintf(",%s,", controller);
	struct group group = { viewer, &v2, MOUNT, strlen(MOUNT) };

	for (char *rest = lines, *path; group.version == &v2 && (path = strsep(&rest, "\n"));) {
		const char *controllers = strsep(&path, ":") ? strsep(&path, ":") : NULL;
		autofree char *listed = path ? xasprintf(",%s,", controllers) : NULL;

		if (!path || (*controllers && !strstr(listed, wanted)))
			continue;
		group.version = *controllers ? &v1 : &v2;
		group.mount_length = snprintf(group.path, NAME_MAX, MOUNT "%s%.200s",
					      *controllers ? "/" : "", controllers);
		snprintf(group.path + group.mount_length, sizeof(group.path) - group.mount_length,
			 "%s", strcmp(path, "/") ? path : "");
	}
	return group;
}

/* Moves to the group above. False at the mount. */
static bool go_up(struct group *group)
{
	char *slash = strrchr(group->path + group->mount_length, '/');

	if (slash)
		*slash = 0;
	return slash;
}

static int open_file(const struct group *group, const char *name)
{
	autofree char *path = xasprintf("%s/%s", group->path, name);

	return group->viewer ? source_open_path(&group->viewer->source, path) :
			       open(path, O_RDONLY | O_CLOEXEC);
}

/* The count that follows `key` at the start of a line, or UNKNOWN. */
static uint64_t count_after(int fd, const char *key)
{
	char text[4 * KIB];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	uint64_t count;

	text[MAX(length, 0)] = 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		line += strlen(key);
		return parse_count(strsep(&line, " "), &count) ? count : UNKNOWN;
	}
	return UNKNOWN;
}

static uint64_t read_count(const struct group *group, const char *name, const char *key)
{
	autoclose int fd = open_file(group, name);

	return count_after(fd, key);
}

static bool has_member(const struct group *group, int pid)
{
	int fd = open_file(group, "cgroup.procs");
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	bool found = false;
	char line[32];

	if (!file)
		return false;
	for (int i = 0; !found && i < MAX_MEMBERS && fgets(line, sizeof(line), file); i++)
		found = strtol(line, NULL, 10) == pid;
	fclose(file);
	return found;
}

#define CLOSED_GAUGE ((struct cgroup_gauge){ { -1, -1, -1, -1 }, "" })

/* Version 1 counts a kill only in the victim's own group, so a gauge keeps the first such file. */
static void point_gauge_at(const struct group *group, struct cgroup_gauge *gauge)
{
	for (size_t i = 0; i < NR_GAUGE_FILES; i++) {
		if (i == GAUGE_KILLS && gauge->fds[i] >= 0)
			continue;
		close_if_open(&gauge->fds[i]);
		gauge->fds[i] = open_file(group, group->version->files[i]);
	}
	gauge->idle_cache_key = group->version->idle_cache_key;
}

static struct cgroup_memory read_with_cache(const struct cgroup_gauge *gauge)
{
	uint64_t limit = count_after(gauge->fds[GAUGE_LIMIT], "");

	return (struct cgroup_memory){ count_after(gauge->fds[GAUGE_USAGE], ""),
				       limit < NO_REAL_LIMIT ? limit : UNKNOWN };
}

/* Leaves the gauge closed, and returns false, if the viewer cannot see the process's group. */
static bool open_gauge_seen_by(const struct process *process, const struct process *viewer,
			       struct cgroup_gauge *gauge)
{
	struct group group = group_of(process, viewer, "memory");
	struct cgroup_memory chosen = { UNKNOWN, UNKNOWN };

	*gauge = CLOSED_GAUGE;
	/* A container has its own group at the mount, and not under its name. */
	if (!has_member(&group, process->source.pid))
		group.path[group.mount_length] = 0;
	/* Across namespaces a name can lead to another group, such as lull's own. */
	if (!has_member(&group, process->source.pid))
		return false;
	do {
		uint64_t limit = read_count(&group, group.version->files[GAUGE_LIMIT], "");

		if (chosen.usage == UNKNOWN || limit < MIN(chosen.limit, NO_REAL_LIMIT)) {
			point_gauge_at(&group, gauge);
			chosen = read_with_cache(gauge);
		}
	} while (go_up(&group));
	if (chosen.usage == UNKNOWN) {
		cgroup_gauge_close(gauge);
		*gauge = CLOSED_GAUGE;
	}
	return chosen.usage != UNKNOWN;
}

void cgroup_gauge_open(const struct process *process, struct cgroup_gauge *gauge)
{
	if (!open_gauge_seen_by(process, NULL, gauge))
		open_gauge_seen_by(process, process, gauge);
}

void cgroup_gauge_close(struct cgroup_gauge *gauge)
{
	for (size_t i = 0; i < NR_GAUGE_FILES; i++)
		close_if_open(&gauge->fds[i]);
}

struct cgroup_memory cgroup_gauge_read(const struct cgroup_gauge *gauge)
{
	struct cgroup_memory memory = read_with_cache(gauge);
	uint64_t idle = count_after(gauge->fds[GAUGE_STAT], gauge->idle_cache_key);

	if (memory.usage != UNKNOWN && idle != UNKNOWN)
		memory.usage -= MIN(memory.usage, idle);
	return memory;
}

uint64_t cgroup_gauge_kills(const struct cgroup_gauge *gauge)
{
	return count_after(gauge->fds[GAUGE_KILLS], "oom_kill ");
}

struct cgroup_memory cgroup_memory_seen_by(const struct process *process,
					   const struct process *viewer)
{
	struct cgroup_memory memory;
	struct cgroup_gauge gauge;

	open_gauge_seen_by(process, viewer, &gauge);
	memory = read_with_cache(&gauge);
	cgroup_gauge_close(&gauge);
	return memory;
}

struct cgroup_memory cgroup_memory(const struct process *process)
{
	struct cgroup_memory memory = cgroup_memory_seen_by(process, NULL);

	return memory.usage != UNKNOWN ? memory : cgroup_memory_seen_by(process, process);
}

static uint64_t headroom_of(const struct group *group)
{
	struct cgroup_gauge gauge = CLOSED_GAUGE;
	struct cgroup_memory memory;

	point_gauge_at(group, &gauge);
	memory = cgroup_gauge_read(&gauge);
	cgroup_gauge_close(&gauge);
	if (memory.limit == UNKNOWN || memory.usage == UNKNOWN)
		return UNKNOWN;
	return memory.limit - MIN(memory.limit, memory.usage);
}

/* In version 2, cpu.max is "QUOTA PERIOD". */
static uint64_t cpus_of(const struct group *group)
{
	bool is_v1 = group->version == &v1;
	uint64_t quota = read_count(group, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", "");
	autofree char *after_quota = xasprintf("%" PRIu64 " ", quota);
	uint64_t period = is_v1 ? read_count(group, "cpu.cfs_period_us", "") :
				  read_count(group, "cpu.max", after_quota);

	return quota == UNKNOWN || period == UNKNOWN || !period ? UNKNOWN : MAX(quota / period, 1);
}

/* Going up to the mount also finds a container's group, which is mounted there under no name. */
static uint64_t least_upwards(struct group group, uint64_t (*figure)(const struct group *group))
{
	uint64_t least = UNKNOWN;

	do {
		uint64_t own = figure(&group);

		least = MIN(least, own);
	} while (go_up(&group));
	return least;
}

struct cgroup_allowance cgroup_allowance_seen_by(const struct process *process,
						 const struct process *viewer)
{
	return (struct cgroup_allowance){
		least_upwards(group_of(process, viewer, "cpu"), cpus_of),
		least_upwards(group_of(process, viewer, "memory"), headroom_of),
	};
}

struct cgroup_allowance cgroup_own_allowance(void)
{
	autoclose int fd = open("/proc/self", O_PATH | O_CLOEXEC);
	struct process self = process_in(fd, getpid());

	return cgroup_allowance_seen_by(&self, NULL);
}
