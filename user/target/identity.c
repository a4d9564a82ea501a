#include "target/identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define CONTAINER_ID_DIGITS 64
#define MAX_FILE_BYTES (64 * KIB)

char *process_read_file(const struct process *process, const char *name)
{
	autoclose int fd = openat(process->dir_fd, name, O_RDONLY | O_CLOEXEC);
	char *text = xcalloc(MAX_FILE_BYTES + 2, 1);

	if (fd >= 0 && read(fd, text, MAX_FILE_BYTES) < 0)
		*text = 0;
	return text;
}

static int is_named(const struct mapping *mapping, void *library)
{
	return !strcmp(basename(mapping->path), library);
}

static bool qualifies(int pid, const char *library, const char *program)
{
	struct process *process = NULL;
	struct error gone;
	int found = 0;

	if (process_open(pid, &process, &gone) == 0) {
		autofree char *name = process_read_file(process, "comm");

		name[strcspn(name, "\n")] = 0;
		found = source_mappings(&process->source, is_named, (void *)library);
		if (found == -EACCES || found == -EPERM)
			found = !strcmp(name, program);
	}
	process_close(process);
	return found > 0;
}

pid_list processes_with(const char *library, const char *program)
{
	DIR *proc = opendir("/proc");
	pid_list pids = { 0 };

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		int pid = (int)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && qualifies(pid, library, program))
			vec_push(&pids, pid);
	}
	if (proc)
		closedir(proc);
	return pids;
}

/* The number in that column of a line of the status file, or in its last if it has fewer. */
static uint64_t status_number(const struct process *process, const char *line, size_t column)
{
	autofree char *status = process_read_file(process, "status");
	char *at = strstr(status, line);
	uint64_t number = UNKNOWN;

	for (at = at ? at + strlen(line) : NULL; at && *at == '\t' && column; column--)
		number = strtoull(at, &at, 10);
	return number;
}

uint64_t process_inner_pid(const struct process *process)
{
	return status_number(process, "\nNSpid:", SIZE_MAX);
}

uint64_t process_uid(const struct process *process)
{
	return status_number(process, "\nUid:", 2);
}

char *container_id_in(const char *cgroups)
{
	const char *id = NULL;

	/* The last one of a line is the innermost, where containers run within a container. */
	for (const char *at = cgroups; *at && !(id && *at == '\n');) {
		size_t digits = strspn(at, "0123456789abcdef");

		if (digits == CONTAINER_ID_DIGITS)
			id = at;
		at += digits ?: 1;
	}
	return id ? xasprintf("%.*s", CONTAINER_ID_DIGITS, id) : NULL;
}

char *process_container(const struct process *process)
{
	autofree char *cgroups = process_read_file(process, "cgroup");
	char *id = container_id_in(cgroups);
	struct stat its, own;

	if (!id && fstatat(process->dir_fd, "ns/pid", &its, 0) == 0 &&
	    stat("/proc/self/ns/pid", &own) == 0 && its.st_ino != own.st_ino)
		return xasprintf("%ju", (uintmax_t)its.st_ino);
	return id;
}

char *process_birth(const struct process *process)
{
	autofree char *boot = process_read_file(process, "/proc/sys/kernel/random/boot_id");

	return xasprintf("%.36s+%" PRIu64, boot, process_start_since_boot_ns(process));
}
