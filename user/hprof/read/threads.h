/* A dump's threads with their stacks, and its roots. */
#pragma once

#include "hprof/read/dump.h"

/*
 * Adds the threads to the list, and the roots to the graph. With `secrets`, which is as in
 * heap/values.h, the frames get values.
 */
int dump_threads_add(struct dump *dump, text_list *secrets, struct graph *graph,
		     thread_list *threads) must_check;

/* Whether it has parked virtual threads, but not what their frames hold. */
bool dump_lacks_virtual_frames(struct dump *dump);
