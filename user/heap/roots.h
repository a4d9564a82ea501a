/* The objects that the JVM holds from outside the heap. */
#pragma once

#include "heap/stacks.h"

enum root_kind {
	ROOT_THREAD, /* a java.lang.Thread that is running */
	ROOT_FRAME, /* a guess from that thread's stack: see stack_words.h */
	ROOT_JNI,
	ROOT_VM, /* one of the JVM's own handles, or an archived object that is never collected */
};

struct root {
	vaddr_t target; /* in a region. A handle may have been reused, so it may be no object. */
	uint32_t thread; /* from 1, for the first two kinds */
	uint8_t kind;
	uint16_t frame; /* of the second kind: an index into its thread's frames + 1, or 0 */
	/* Its place on the stack, if it may be left over from a call that has returned; else 0. */
	vaddr_t stale_slot;
};

struct thread_root {
	vaddr_t address, object_slot;
	/* The first stack of it that could be read. Its methods are the list's. */
	VEC(struct scope) frames;
	enum frames_end end;
	bool is_sampled;
	size_t virtual_frames;
	/*
	 * Numbers of readings, or 0: the first in which it ran unseen, and the first after that in
	 * which its stack pointer was known.
	 */
	uint32_t unseen_in, seen_again_in;
};

/* How many of the outermost frames of a later stack of that thread are still the same calls. */
size_t thread_root_common_frames(const struct thread_root *root, const struct thread_stack *stack);

/* The index in `root` of a frame of that stack, given the number above; or NO_FRAME. */
static inline uint32_t thread_root_frame(const struct thread_root *root,
					 const struct thread_stack *stack, size_t common,
					 uint32_t frame)
{
	size_t outer = stack->java.frames.len - frame;

	return frame < stack->java.frames.len && outer <= common ? root->frames.len - outer :
								   NO_FRAME;
}

/* All zeroes is an empty one. */
struct root_list {
	VEC(struct root) roots;
	VEC(struct thread_root) threads;
	/* Those that were running Java code, and whose registers are not known. */
	uint32_t unseen_threads;
	struct map least_sps; /* a thread -> the lowest stack pointer that it was ever seen with */
	struct map first_words; /* hashes of each thread and the targets in its unseen_in */
	uint32_t readings; /* of the stacks, that have succeeded */
	struct stack_reader *stacks; /* NULL until it is needed */
	bool lacks_frames; /* that could not be opened */
};

/*
 * Replaces the list with the roots as of the heap's listing, or on failure empties it. The classes
 * are left out: see class_layout.mirror_slot.
 */
int roots_list(struct heap *heap, const struct heap_listing *listing,
	       struct root_list *list) must_check;

/* Adds what the stacks hold now, and on request the registers of running threads. */
int roots_add_stacks(struct heap *heap, bool with_registers, struct root_list *list) must_check;

/* By thread, kind and frame, with each root once. */
void roots_sort(struct root_list *list);

void roots_clear(struct root_list *list);
void roots_free(struct root_list *list);
