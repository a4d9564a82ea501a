/* The Java stacks of a JVM's threads. Each is of one moment, but no two are of the same. */
#pragma once

#include "heap/heap.h"
#include "hotspot/thread_copy.h"
#include "model/threads.h"

/* For the scan's first thread. */
struct stack_reader {
	struct heap *heap;
	struct unwinder unwinder;
	struct thread_layout at;
};

/* On failure too, it is for stack_reader_close(). */
int stack_reader_open(struct stack_reader *reader, struct heap *heap, struct error *err) must_check;

static inline void stack_reader_close(struct stack_reader *reader)
{
	unwinder_close(&reader->unwinder);
}

struct thread_stack {
	size_t index; /* in the list of threads */
	const struct stack_colours *colours;
	const struct thread_copy *copy; /* NULL if the thread was running, and was not sampled */
	const struct thread_sample *sample; /* NULL unless the copy is of one */
	struct java_stack java;
	size_t virtual_frames; /* so many of the innermost are those of a virtual thread */
};

typedef int stack_visitor(const struct thread_stack *stack, void *context);

/*
 * Visits each thread once, in any order, unless it has ended. It goes on sampling those that are
 * running for up to `patience_ns`, which may be 0. -EBUSY as heap.h says.
 */
int stacks_read(struct stack_reader *reader, const address_list *threads, uint64_t patience_ns,
		stack_visitor *visit, void *context) must_check;

/* For a reference in the frame that begins at `sp`. *target is as decode_word_to_latest() gives it.
 */
int stack_decode(const struct heap *heap, const struct thread_stack *stack, vaddr_t sp,
		 uint64_t word, bool is_narrow, vaddr_t *target) must_check;

enum frames_end stack_ending(const struct thread_stack *stack);

/* As a capture has it. */
struct thread_frame stack_frame_of(const struct scope *scope);
