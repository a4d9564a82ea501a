#include "watch/finder.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

/* Any JVM has more. Its child between fork and exec, which maps the same files, has one. */
#define LEAST_THREADS 4
#define LONGEST_WAIT_ROUNDS 256

static bool has_threads(DIR *proc, int pid)
{
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "%d/task", pid);
	return fstatat(dirfd(proc), path, &st, 0) == 0 && st.st_nlink >= 2 + LEAST_THREADS;
}

pid_list finder_round(struct finder *finder)
{
	DIR *proc = opendir("/proc");
	struct map fresh = { 0 };
	pid_list pids = { 0 };

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		int pid = (int)strtol(entry->d_name, NULL, 10);
		/* A later process with the same pid has another inode. */
		uint64_t key = (uint64_t)entry->d_ino << 32 | (uint32_t)pid, rounds;
		const uint64_t *known;

		if (pid <= 0 || !has_threads(proc, pid))
			continue;
		known = map_find(&finder->found_jvms, key);
		rounds = *map_at(&fresh, key) = known ? *known + 1 : 1;
		if (!finder->has_begun || rounds % LONGEST_WAIT_ROUNDS == 0 ||
		    (rounds > 1 && powerof2(rounds)))
			vec_push(&pids, pid);
	}
	if (proc)
		closedir(proc);
	map_free(&finder->found_jvms);
	*finder = (struct finder){ fresh, true };
	return pids;
}
