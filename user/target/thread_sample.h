/* The registers of threads that are running, taken by a timer's interrupt. No thread is stopped. */
#pragma once

#include "base/range.h"

#define MAX_REGISTERS 33
/* The most that the kernel copies. */
#define MAX_SAMPLED_STACK_BYTES (63 * KIB)

struct thread_sample {
	int tid; /* as the process itself knows it */
	bool is_taken;
	vaddr_t pc, sp, fp;
	uint64_t registers[MAX_REGISTERS]; /* the general ones; the rest are 0 */
	VEC(uint8_t) stack; /* from `sp` up, at the same instant. The caller frees it. */
	struct address_range whole_stack; /* by which a core knows the thread */
};

struct sample_request {
	struct thread_sample *samples; /* zeroed, but for tid and whole_stack */
	size_t count;
	size_t stack_bytes; /* a multiple of 8 */
	uint64_t patience_ns; /* a thread is met only while it has a core */
	/* Whether to go on waiting for that sample. */
	bool (*is_wanted)(void *context, size_t index);
	void *context;
};

/* Takes those that it can. `dir_fd` is the folder of the process in /proc. */
void thread_samples_take(int dir_fd, int pid, const struct sample_request *request);
