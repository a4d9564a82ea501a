/* The resident stacks of each large group of threads. */
#pragma once

#include "heap/roots.h"
#include "model/capture.h"

struct process;

/* Adds them to the capture's unowned memory, while its threads are still those of the roots. */
void thread_stacks_add(const struct process *process, const struct vm *vm,
		       const struct root_list *roots, struct capture *capture);
