/*
 * The words of a stack that may be references. Only compiled frames have maps, so these are
 * guesses: with a heap base even a small integer reads as an address in the heap. A guess counts
 * only if an object starts exactly there.
 */
#pragma once

#include "heap/heap.h"

/* Of one stack chunk. */
#define MAX_FRAME_BYTES (16 * MIB)

struct guess {
	vaddr_t slot;
	bool is_narrow;
	/* Aligned, and in a region. As with decode_word(), there may be two. */
	vaddr_t targets[2];
	int count;
};

typedef void guess_visitor(const struct guess *guess, void *context);

/* For one slot whose width is known. */
void stack_slot_visit(struct heap *heap, struct decoder *decoder, vaddr_t slot, const uint8_t *copy,
		      bool is_narrow, guess_visitor *visit, void *context);

/* `copy` has the bytes of `stack`. Any thread may call it, with a decoder of its own. */
void stack_words_each(struct heap *heap, struct decoder *decoder, struct address_range stack,
		      const uint8_t *copy, guess_visitor *visit, void *context);

/* Where a stack chunk has the frames of its parked virtual thread, given a copy of its fields. */
struct address_range stack_chunk_frames(const struct class_layout *class, vaddr_t address,
					const uint8_t *copy);
