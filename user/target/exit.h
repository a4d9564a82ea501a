/* How a process that is not lull's child has ended. */
#pragma once

#include "target/process.h"

/* Readable once the process has ended; or a negative errno. */
int process_open_exit(const struct process *process) must_check;

/*
 * As waitpid() gives it, or -1. Before Linux 6.15 it is known only until the parent has taken it,
 * so ask at once.
 */
int process_exit_status(const struct process *process, int exit_fd);
