/* What `lull alloc` finds: who allocated how much and, with --live, how much of that is alive. */
#pragma once

#include "model/threads.h"

#define MAX_ALLOCATION_FRAMES 1024

/* In place of a class. The second stands for a thread too. */
#define UNKNOWN_CLASS "(unknown class)"
#define NOT_SAMPLED "(not sampled)"

/* The last two are estimates from the first. */
struct sampled_amount {
	uint64_t samples, instances, bytes;
};

static inline void sampled_amount_add(struct sampled_amount *sum, struct sampled_amount part)
{
	sum->samples += part.samples;
	sum->instances += part.instances;
	sum->bytes += part.bytes;
}

/* The objects of one class that one group of threads allocated with one stack. */
struct allocation_stack {
	VEC(uint32_t) frames; /* indexes into allocations.frames, innermost first */
	enum frames_end end;
	char *class_name; /* as jcmd prints it */
	char *thread;
	struct sampled_amount all, live;
	uint64_t age_ns; /* the mean of the live bytes, when the sampling ended */
};

/* The part of a stack's live objects that one owner retains. */
struct owner_origin {
	uint32_t stack;
	struct sampled_amount made;
};

struct allocations {
	bool is_present, is_live;
	uint64_t duration_ns, sampled_ns; /* the second: how long the probes were on */
	uint64_t cost_ns, jvm_cpu_ns; /* the JVM's CPU time in the probes, and in all */
	uint64_t samples_lost;
	VEC(struct thread_frame) frames;
	VEC(struct allocation_stack) stacks;

	/* Only if it is live. */
	uint64_t collections, longest_pause_ns; /* the second: the most that lull added to one */
	uint64_t untried_bytes; /* that no collection has looked at yet; 0 after a trace */
	struct sampled_amount lost; /* what could not be followed */
};

/* What the views show of a stack. */
static inline struct sampled_amount allocations_shown(const struct allocations *allocations,
						      const struct allocation_stack *stack)
{
	return allocations->is_live ? stack->live : stack->all;
}

struct sampled_amount allocations_total(const struct allocations *allocations, bool of_live);

/*
 * The place among its frames of the innermost that is the application's, from `first` on. If there
 * is none, their number.
 */
size_t allocations_own_frame(const struct allocations *allocations,
			     const struct allocation_stack *stack, size_t first);

void allocation_stack_free(struct allocation_stack *stack);
void allocations_free(struct allocations *allocations);
