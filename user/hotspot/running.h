/* Threads that are running Java code. They do not say where they are, so they are sampled. */
#pragma once

#include "hotspot/threads.h"

bool thread_is_in_java(const struct vm *vm, vaddr_t thread);

/* Its id in the JVM's own PID namespace, or 0. */
int thread_os_id(const struct vm *vm, vaddr_t thread);

typedef VEC(struct thread_sample) thread_samples;

/*
 * Fills an empty list with one for each thread. A sample is not taken if its thread leaves Java
 * code first or gets no core in time, or if lull may not use perf events.
 */
void threads_sample(const struct vm *vm, const address_list *threads, size_t stack_bytes,
		    uint64_t patience_ns, thread_samples *samples);

void thread_samples_free(thread_samples *samples);

#define autosamples __attribute__((cleanup(thread_samples_free)))

int thread_stack_bounds(const struct vm *vm, vaddr_t thread,
			struct address_range *stack) must_check;
