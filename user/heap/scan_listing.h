/* Lists the heap's regions at a quiet point, however long a scan may wait for one. */
#pragma once

#include "heap/heap.h"
#include "heap/scan.h"

/* Waits for a quiet point and lists the heap at it. On failure the listing is as it was. */
int scan_list_heap(struct scan_ctx *scan, struct heap_listing *listing,
		   struct error *err) must_check;

/* The same, with the collector's move_seq at the time. */
int scan_list_heap_with_seq(struct scan_ctx *scan, struct heap_listing *listing, uint64_t *move_seq,
			    struct error *err) must_check;

/* Moves the heap on to a new listing. */
int scan_list_again(struct scan_ctx *scan, struct heap *heap, struct error *err) must_check;
