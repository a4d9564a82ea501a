/* The values that are nearest to the frames of threads. */
#pragma once

#include "heap/roots.h"
#include "heap/scan.h"
#include "model/owners.h"

/*
 * `threads` are those of the roots, in their order. It reads each stack again, deepest first, and
 * gives values to the frames that are still there. It stops after a short while, since a thread
 * soon goes on to another request.
 */
int frame_values_read(struct heap *heap, struct scan_ctx *scan, struct root_list *roots,
		      thread_list *threads, text_list *secrets, struct error *err) must_check;
