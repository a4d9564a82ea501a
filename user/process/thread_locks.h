/* Which locks a thread has and wants, and who has those that it wants. */
#pragma once

#include "heap/objects.h"
#include "heap/stacks.h"

/* What the lock that a thread wants says of its owner. Either word may be 0. */
struct wanted_lock {
	vaddr_t thread; /* that wants it */
	uint64_t monitor_owner;
	uint64_t owner_id; /* of a java.util.concurrent lock: the id of a Thread */
};

typedef VEC(struct wanted_lock) wanted_locks;

/* `object` is the thread's own. -EBUSY as heap.h says. */
int thread_locks_read(struct stack_reader *reader, const struct thread_stack *stack,
		      struct heap_object object, struct java_thread *thread,
		      struct wanted_lock *wanted) must_check;

/* Sets blocked_by, and is_deadlocked for the threads that wait for one another in a circle. */
void thread_locks_link(const struct stack_reader *reader, thread_list *threads,
		       wanted_locks *wanted);
