/*
 * Copies the stack of a thread that has left Java code. Its anchor then says where the Java frames
 * end, and they stay as they are until it returns.
 */
#pragma once

#include "hotspot/frames.h"
#include "target/thread_sample.h"

struct thread_layout {
	uint64_t anchor, sp, pc, fp, stack_base, stack_size, virtual_thread;
	uint64_t pending, waiting, monitor_object, monitor_owner, owner_id;
};

int thread_layout_read(const struct vm *vm, struct thread_layout *at, struct error *err) must_check;

/* All zeroes at first. It keeps its buffer from one thread to the next. */
struct thread_copy {
	struct stack_copy stack; /* its range is empty if the thread has no Java frames */
	struct address_range whole_stack;
	/* Of that moment: the monitors that it was trying to enter and waiting on, or 0. */
	vaddr_t pending, waiting;
	VEC(uint8_t) buffer;
};

/* Returns 1 if it has a copy of one moment, and 0 if the thread is running Java code. */
int thread_copy_take(struct unwinder *unwinder, const struct thread_layout *at, vaddr_t thread,
		     struct thread_copy *copy) must_check;

/* The copy borrows the sample's bytes. */
int thread_copy_of_sample(struct unwinder *unwinder, vaddr_t thread,
			  const struct thread_sample *sample, struct thread_copy *copy) must_check;

/* Where a monitor has the reference to its object; 0 if it has none. */
vaddr_t monitor_object_slot(const struct vm *vm, const struct thread_layout *at, vaddr_t monitor);

/* What a thread is known by in the monitors that it owns. */
struct thread_marks {
	uint64_t id;
	struct address_range stack;
};

struct thread_marks thread_marks_of(const struct vm *vm, const struct thread_layout *at,
				    vaddr_t thread);

/* For thread_marks_match(). A monitor that another thread has inflated may not say who owns it. */
static inline uint64_t monitor_owner(const struct vm *vm, const struct thread_layout *at,
				     vaddr_t monitor)
{
	return vm_follow(vm, monitor, at->monitor_owner);
}

static inline bool thread_marks_match(const struct thread_marks *marks, uint64_t owner)
{
	return owner && (owner == marks->id || range_holds(marks->stack, owner));
}
