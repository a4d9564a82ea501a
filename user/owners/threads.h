/* A graph's threads, in groups whose names differ only in their numbers. */
#pragma once

#include "graph/nodes.h"
#include "owners/steps.h"

struct thread_group {
	char *name; /* with "*" for each number that differs */
	uint64_t count;
	uint64_t largest_bytes;
	uint32_t largest; /* a thread */
};

struct thread_facts {
	uint32_t group;
	uint32_t stack; /* a node */
	uint64_t bytes; /* that its object and its stack retain, with direct buffers */
};

struct threads {
	const struct nodes *nodes;
	struct thread_facts *all;
	VEC(struct thread_group) groups;
	struct text_map by_key; /* see thread_group_key() -> a group's index + 1 */
	struct map by_node; /* of a thread's object or stack -> its index */
};

void threads_init(struct threads *threads, const struct nodes *nodes);
void threads_free(struct threads *threads);

/* The thread that dominates a node, or NO_INDEX. */
uint32_t threads_dominating(const struct threads *threads, uint32_t node);

static inline const struct thread_group *threads_group_of(const struct threads *threads,
							  uint32_t thread)
{
	return &threads->groups.items[threads->all[thread].group];
}

uint32_t threads_group_step(const struct threads *threads, struct steps *steps, uint32_t thread);

/* A path is that of one thread. If it begins at one, this gives it the name of its group. */
void threads_name_group(const struct threads *threads, text_list *path);

/* Its own name, unless it is a small one of very many. */
uint32_t threads_own_step(const struct threads *threads, struct steps *steps, uint32_t thread);
