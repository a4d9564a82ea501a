/*
 * Keeps a process's memory readable after it has ended. A child of lull's starts a read of
 * /proc/PID/mem into a page that is never supplied. While that read waits, the kernel keeps the
 * address space, and holds no lock on it. The process itself ends as it would have.
 */
#pragma once

#include "base/time.h"
#include "target/process.h"

/* After the end. The memory stays charged to the process's cgroup meanwhile. */
#define REMAINS_KEPT_NS (60 * NS_PER_S)

/* The source is that of a process that stands still. */
struct remains {
	struct source source;
	int holder; /* the child's pid, or 0 */
	int mem, pagemap;
	VEC(struct mapping) mappings; /* as they were at the start */
};

/* Tries it on a child of lull's own. */
int remains_self_test(struct error *err) must_check;

/* `address` is any that the process has mapped for good. NULL if it fails. */
struct remains *remains_hold(const struct process *process, vaddr_t address);

/* Takes NULL too. */
void remains_release(struct remains *remains);
