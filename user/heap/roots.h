/* The objects that the JVM holds from outside the heap. */
#pragma once

#include "heap/heap.h"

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
};

/* All zeroes is an empty one. */
struct root_list {
	VEC(struct root) roots;
	address_list thread_slots; /* for each thread, where the JVM has its object */
	uint32_t
		unseen_threads; /* that were running Java code, and whose registers are not known */
};

/*
 * Replaces the list with the roots as of the heap's listing, or on failure empties it. The classes
 * are left out: see class_layout.mirror_slot.
 */
int roots_list(struct heap *heap, const struct heap_listing *listing,
	       struct root_list *list) must_check;

/* Adds what the stacks hold now, and on request the registers of running threads. */
int roots_add_stacks(struct heap *heap, bool with_registers, struct root_list *list) must_check;

/* By thread and then by kind, with each root once. */
void roots_sort(struct root_list *list);

static inline void roots_clear(struct root_list *list)
{
	list->roots.len = list->thread_slots.len = list->unseen_threads = 0;
}

static inline void roots_free(struct root_list *list)
{
	vec_free(&list->roots);
	vec_free(&list->thread_slots);
}
