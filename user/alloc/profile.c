#include "alloc/profile.h"

#include <math.h>

#include "heap/stacks.h"

/* Beyond either, a new stack keeps only its innermost frames; beyond twice the first, none. */
#define MANY_STACKS 50000
#define MANY_FRAMES_IN_STACKS (4 << 20)
#define FEW_FRAMES 8

struct sampled_amount estimate_scaled(struct estimate estimate, double scale)
{
	return (struct sampled_amount){ estimate.samples,
					MAX((uint64_t)llround(estimate.instances * scale),
					    estimate.samples > 0),
					llround(estimate.bytes * scale) };
}

static uint32_t frame_number(struct profile *profile, const struct scope *scope)
{
	uint32_t line = scope->bci == NO_BCI ? 0 : method_line(scope->method, scope->bci);
	uint64_t *after = map_at(&profile->frames, (scope->method->index + 1ULL) << 32 | line);

	if (!*after) {
		vec_push(&profile->result->frames, stack_frame_of(scope));
		*after = profile->result->frames.len;
	}
	return *after - 1;
}

static uint64_t key_of(const struct allocation_stack *stack, const char *class_name, uint32_t group)
{
	uint64_t key = hash_mix(hash_mix(hash_text(class_name), group), stack->end);

	vec_for_each(frame, &stack->frames)
		key = hash_mix(key, *frame);
	return key | 1;
}

static void cut_to(struct allocation_stack *stack, size_t frames)
{
	if (stack->frames.len <= frames)
		return;
	stack->frames.len = frames;
	stack->end = FRAMES_CUT;
}

static uint32_t stack_number(struct profile *profile, const struct sample_reader *reader,
			     uint32_t group)
{
	const char *class_name = reader->klass ? reader->klass->name : UNKNOWN_CLASS;
	struct allocation_stack stack = { .end = reader->end };
	size_t count = profile->entries.len;
	uint64_t *after;

	vec_for_each(scope, &reader->stack.frames)
		vec_push(&stack.frames, frame_number(profile, scope));
	cut_to(&stack, MAX_ALLOCATION_FRAMES);
	if ((count >= MANY_STACKS || profile->frames_in_stacks >= MANY_FRAMES_IN_STACKS) &&
	    !map_find(&profile->stacks, key_of(&stack, class_name, group)))
		cut_to(&stack, count < 2ULL * MANY_STACKS ? FEW_FRAMES : 0);
	after = map_at(&profile->stacks, key_of(&stack, class_name, group));
	if (*after) {
		vec_free(&stack.frames);
		return *after - 1;
	}
	stack.class_name = xstrdup(class_name);
	profile->frames_in_stacks += stack.frames.len;
	vec_push(&profile->result->stacks, stack);
	vec_push(&profile->entries, (struct profile_entry){ group });
	*after = count + 1;
	return count;
}

uint32_t profile_add(struct profile *profile, const struct sample_reader *reader, uint32_t group,
		     double weight, uint64_t object_bytes)
{
	uint32_t number = stack_number(profile, reader, group);

	estimate_add(&profile->entries.items[number].all, weight, object_bytes);
	profile->bytes += weight;
	if (reader->end == FRAMES_UNREADABLE && !reader->stack.frames.len)
		profile->unread_bytes += weight;
	return number;
}

void profile_finish(struct profile *profile, const struct thread_groups *groups, double scale)
{
	vec_for_each(entry, &profile->entries) {
		struct allocation_stack *stack =
			&profile->result->stacks.items[entry - profile->entries.items];

		stack->thread = xstrdup(thread_groups_name(groups, entry->group));
		stack->all = estimate_scaled(entry->all, scale);
		stack->live = estimate_scaled(entry->live, scale);
		stack->age_ns =
			entry->live.bytes ? llround(entry->byte_ages_ns / entry->live.bytes) : 0;
	}
}

void profile_free(struct profile *profile)
{
	vec_free(&profile->entries);
	map_free(&profile->frames);
	map_free(&profile->stacks);
}
