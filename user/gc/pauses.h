/*
 * The JVM's own count of collections, as a sequence lock for collectors that move only in pauses.
 */
#pragma once

#include "gc/gc.h"

struct pauses {
	uint64_t active, count; /* offsets in the CollectedHeap */
	uint64_t reserved;
	vaddr_t heap_start, heap_end;
};

struct pause_count {
	uint32_t all, full;
};

int pauses_open(const struct vm *vm, struct pauses *pauses, struct error *err) must_check;

/* The counts, in a pause or not. */
int pauses_peek(const struct vm *vm, const struct pauses *pauses,
		struct pause_count *count) must_check;

/* The counts as of a moment outside any collection, or -EBUSY. */
int pauses_quiet(const struct vm *vm, const struct pauses *pauses,
		 struct pause_count *count) must_check;

/* For move_seq(). */
int pauses_move_seq(const struct vm *vm, const struct pauses *pauses,
		    uint64_t *move_seq) must_check;

/*
 * Ends a read that began with pauses_quiet(): `result` if no collection began since, else -EBUSY.
 */
int pauses_confirm(const struct vm *vm, const struct pauses *pauses, struct pause_count count,
		   int result) must_check;
