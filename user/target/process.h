/* A running process, as a source. Nothing here stops it, signals it or writes to it. */
#pragma once

#include "target/shared_pages.h"
#include "target/source.h"
#include "target/still_image.h"

struct process {
	struct source source;
	/* Its folder in /proc, which a later process with the same pid does not share. */
	int dir_fd;
	struct shared_pages shared;
	/*
	 * Until this time, reads offer the CPU to whoever waits for it. A low priority would do
	 * that too, but could also park lull within a read, where it holds the target's mmap lock.
	 */
	uint64_t yield_until_ns;
	struct still_image *still; /* or NULL */
};

/* On failure too, *out is for process_close(). */
int process_open(int pid, struct process **out, struct error *err) must_check;
void process_close(struct process *process);

/* One whose folder the caller has open, and closes. */
struct process process_in(int dir_fd, int pid);

/* Reads go through it once it is in use. */
struct still_image *process_add_still_image(struct process *process) never_null;
void process_drop_still_image(struct process *process);

/* Since the host booted, which no setting of the clock changes; or UNKNOWN. */
uint64_t process_start_since_boot_ns(const struct process *process);

/* Since 1970, or UNKNOWN. In whole milliseconds, so that a file gives the same uptime back. */
uint64_t process_start_time_ns(const struct process *process);

/* As source_open_path(), with any folder for the root. */
int open_regular_below(int root, const char *path) must_check;
