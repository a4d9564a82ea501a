/* A process seen from outside. Nothing here stops it, signals it or writes to it. */
#pragma once

#include "base/error.h"
#include "target/mem.h"

struct process {
	struct mem mem;
	int pid;
	int dir_fd; /* its folder in /proc, which a later process with the same pid does not share
		     */
};

int process_open(int pid, struct process **out, struct error *err) must_check;
void process_close(struct process *process);

enum process_state { PROCESS_RUNNING, PROCESS_STOPPED, PROCESS_GONE };

/* A process that has begun to exit is gone. */
enum process_state process_state(const struct process *process);

/* CPU time of all its threads: while this stands still, so does its memory. UNKNOWN once gone. */
uint64_t process_cpu_ns(const struct process *process);

/* Since 1970, or UNKNOWN. */
uint64_t process_start_time_ns(const struct process *process);

struct mapping {
	vaddr_t start, end;
	uint64_t offset, inode;
	bool is_readable, is_writable, is_shared;
	const char *path; /* as the process sees it, without " (deleted)"; "" if anonymous */
};

/* Visits mappings in address order until `visit` returns non-zero, and returns that value. */
int process_mappings(const struct process *process,
		     int (*visit)(const struct mapping *mapping, void *context),
		     void *context) must_check;

/*
 * Opens, read-only, a regular file by its path in the process's root. The path cannot lead out of
 * that root, or to a FIFO, a device or a file of procfs or sysfs. Returns a descriptor or a
 * negative errno.
 */
int process_open_path(const struct process *process, const char *path) must_check;

/* Opens the very file that is mapped, even if it was deleted or replaced since. */
int process_open_mapped(const struct process *process, const struct mapping *mapping) must_check;

/* Words a failed read of `what` for the user, and returns `code` or a truer one. */
int process_read_failed(const struct process *process, int code, const char *what,
			struct error *err);
