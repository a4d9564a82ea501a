/* The values that are nearest to the frames of threads. */
#pragma once

#include "heap/roots.h"
#include "heap/scan.h"
#include "heap/values.h"

/* For the search from one thread's frames. */
#define FRAME_VALUES_MAX_OBJECTS 500

/* Adds a local variable of that frame to the search. */
void frame_values_start_at(struct value_search *search, const struct java_thread *thread,
			   uint32_t frame, vaddr_t object);

/* Gives the frames the most telling of what the search has found. */
void frame_values_keep(const struct value_search *search, struct java_thread *thread);

/*
 * `threads` are those of the roots, in their order. It reads each stack again, deepest first, and
 * gives values to the frames that are still there. It stops after a short while, since a thread
 * soon goes on to another request.
 */
int frame_values_read(struct heap *heap, struct scan_ctx *scan, struct root_list *roots,
		      thread_list *threads, text_list *secrets, struct error *err) must_check;
