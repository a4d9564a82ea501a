/*
 * The JVM's own count of collections, as a sequence lock for collectors that move only in pauses.
 */
#pragma once

#include "gc/full_marking.h"
#include "gc/gc.h"

struct pauses {
	uint64_t active, count; /* offsets in the CollectedHeap */
	uint64_t reserved;
	vaddr_t heap_start, heap_end;
	struct full_marking marking;
};

struct pause_count {
	uint32_t all, full;
	uint32_t marking; /* not 0 inside a full collection's: see full_marking.h */
};

#define PAUSE_COUNT_BYTES offsetof(struct pause_count, marking)

int pauses_open(const struct vm *vm, struct pauses *pauses, struct error *err) must_check;

/* The counts, in a pause or not. */
int pauses_peek(const struct vm *vm, const struct pauses *pauses,
		struct pause_count *count) must_check;

/* Lets gc_allow_markings() make the marking of a full collection a quiet point. */
void pauses_offer_markings(struct gc *gc, struct pauses *pauses, char last_quiet_phase);

/* The counts as of a moment outside any collection, or inside such a marking; else -EBUSY. */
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
