#include "model/allocations.h"

struct sampled_amount allocations_total(const struct allocations *allocations, bool of_live)
{
	struct sampled_amount sum = { 0 };

	vec_for_each(stack, &allocations->stacks)
		sampled_amount_add(&sum, of_live ? stack->live : stack->all);
	return sum;
}

/* The class that the JVM makes for a lambda has its host's name, but no source. */
size_t allocations_own_frame(const struct allocations *allocations,
			     const struct allocation_stack *stack, size_t first)
{
	for (; first < stack->frames.len; first++) {
		const struct thread_frame *frame =
			&allocations->frames.items[stack->frames.items[first]];

		if (thread_frame_is_applications(frame) && !strstr(frame->method, "$$Lambda"))
			break;
	}
	return MIN(first, stack->frames.len);
}

void allocation_stack_free(struct allocation_stack *stack)
{
	vec_free(&stack->frames);
	free(stack->class_name);
	free(stack->thread);
}

void allocations_free(struct allocations *allocations)
{
	vec_for_each(frame, &allocations->frames)
		thread_frame_free(frame);
	vec_free(&allocations->frames);
	vec_for_each(stack, &allocations->stacks)
		allocation_stack_free(stack);
	vec_free(&allocations->stacks);
}
