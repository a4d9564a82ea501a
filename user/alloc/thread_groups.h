/* Names the threads that samples come from. Those whose names differ only in numbers are a group.
 */
#pragma once

#include "heap/heap.h"
#include "model/capture.h"

struct sampled_group {
	char *name;
	/* Of a stand-in for a thread whose name could not be read yet: its real group, or NO_INDEX.
	 */
	uint32_t same_as;
	bool is_stand_in;
};

struct thread_groups {
	struct heap heap;
	bool is_listed;
	uint64_t next_listing_ns;
	VEC(struct sampled_group) all;
	struct text_map by_key; /* -> an index + 1 */
	struct map by_thread; /* likewise */
};

/* On failure too, they are for thread_groups_close(). */
int thread_groups_open(struct thread_groups *groups, struct gc *gc, struct error *err) must_check;
void thread_groups_close(struct thread_groups *groups);

uint32_t thread_groups_of_sample(struct thread_groups *groups, const struct lull_sample *sample);
uint32_t thread_groups_of_name(struct thread_groups *groups, const char *name);

/* It may change until the last sample. */
const char *thread_groups_name(const struct thread_groups *groups, uint32_t group);
