/*
 * Turns a copy of a stack into Java frames. The copy can be of a thread that waits, of a sample, or
 * of a stack chunk. A frame that does not check out ends the stack, and is never guessed.
 */
#pragma once

#include "hotspot/scopes.h"

#define MAX_FRAMES 16384
/* For a slot that no frame is known to have. */
#define NO_FRAME UINT32_MAX

/* For one thread. It keeps what it has learnt of the JVM's code from one stack to the next. */
struct unwinder {
	struct code_cache code;
	struct scope_layout scopes;
	struct methods methods;
	uint64_t wrapper_anchor, anchor_pc, anchor_fp;
	VEC(struct code_site *) sites;
	struct map by_pc; /* -> an index of `sites` + 1 */
	uint32_t epoch;
	uint64_t compilations; /* no frame can be of a later one */
	bool ignores_slots; /* its caller does, so nothing is spent on narrowing them down */
};

/* On failure too, it is for unwinder_close(). */
int unwinder_open(struct unwinder *unwinder, const struct vm *vm, struct classes *classes,
		  struct error *err) must_check;
void unwinder_close(struct unwinder *unwinder);

/*
 * Call it between copying stacks and walking them, if any time has passed since the last walk. Code
 * may have been freed meanwhile, so each piece is checked before it is used again.
 */
void unwinder_expire(struct unwinder *unwinder);

/*
 * For a caller that has learnt late that methods were freed. Code that it has read since may have
 * been given the names of the methods that had those addresses before, so all code is read again.
 */
void unwinder_forget(struct unwinder *unwinder);

/* As unwinder_expire(), for a caller that knows that no method has been freed. */
static inline void unwinder_expire_code(struct unwinder *unwinder)
{
	unwinder->epoch++;
}

struct stack_copy {
	struct address_range range; /* where the bytes were */
	const uint8_t *bytes;
	vaddr_t pc, sp, fp; /* of the innermost frame. With a pc of 0, that lies just below sp. */
	enum {
		COPY_AT_CALL, /* as an anchor gives it */
		COPY_OF_SAMPLE, /* the thread was anywhere in its code */
		COPY_OF_CHUNK, /* its links are offsets, and it ends with its range */
	} kind;
	vaddr_t bytecode; /* of a sample: the register in which the interpreter has its place */
};

enum stack_end {
	STACK_WHOLE,
	STACK_UNREADABLE, /* the next frame did not check out */
	STACK_CUT, /* the copy ended first, or there were more than MAX_FRAMES */
	STACK_IN_CHUNKS, /* the next frames of a virtual thread are in the heap */
};

/* Where references may be. */
struct stack_slots {
	vaddr_t at;
	uint32_t bytes; /* words, of which any half may be one; or with `is_exact`, 4 or 8 */
	uint32_t frame; /* or NO_FRAME */
	bool is_exact;
	vaddr_t sp; /* where the frame that has them begins */
};

/* An object that a frame has locked, or is about to. */
struct stack_lock {
	uint64_t word;
	bool is_narrow;
	uint32_t frame;
	vaddr_t sp; /* as in stack_slots */
};

/* All zeroes is an empty one. */
struct java_stack {
	VEC(struct scope) frames; /* innermost first */
	VEC(struct stack_slots) slots;
	VEC(struct stack_lock) locks; /* innermost first */
	enum stack_end end;
	vaddr_t rest; /* unless it is whole, where the part of the copy begins that was not walked
		       */
};

/* Adds the frames of the copy to the stack. Fails only if the JVM cannot be read at all. */
int unwinder_walk(struct unwinder *unwinder, const struct stack_copy *copy,
		  struct java_stack *stack) must_check;

/* After STACK_IN_CHUNKS and those chunks: adds the frames of the carrier, from the same copy as
 * before. */
int unwinder_walk_carrier(struct unwinder *unwinder, const struct stack_copy *copy, vaddr_t rest,
			  struct java_stack *stack) must_check;

/* Whether it is the outermost frame of a virtual thread. */
static inline bool scope_enters_continuation(const struct scope *frame)
{
	return method_is(frame->method, "jdk.internal.vm.Continuation", "enter");
}

static inline void java_stack_clear(struct java_stack *stack)
{
	stack->frames.len = stack->slots.len = stack->locks.len = 0;
}

void java_stack_free(struct java_stack *stack);

#define autostack __attribute__((cleanup(java_stack_free)))
