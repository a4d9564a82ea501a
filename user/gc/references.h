/*
 * Turns the bits of a reference into an address of the last listing, whether they are compressed,
 * coloured or plain. Nothing else decodes one.
 */
#pragma once

#include "gc/gc.h"

/* The target of a reference that is not null, but leads to no place in the heap. */
#define NOWHERE 1
/* A null can have a colour. No heap starts this low. */
#define LOWEST_ADDRESS (64 * KIB)

/* Nulls come at random, so they take no branch here or below. */
hot vaddr_t reference_widen(struct oop_encoding oops, uint32_t narrow)
{
	return (oops.base + ((uint64_t)narrow << oops.shift)) & -(uint64_t)(narrow != 0);
}

static inline uint32_t reference_narrow(struct oop_encoding oops, vaddr_t address)
{
	return address ? (address - oops.base) >> oops.shift : 0;
}

/* The same knowledge, for a probe. */
static inline struct lull_reference_layout gc_reference_layout(const struct gc *gc)
{
	const struct object_layout *objects = &gc->vm->layout;

	return (struct lull_reference_layout){ objects->oops.base, gc->good_colours,
					       objects->compressed_oops, objects->oops.shift,
					       gc->generational };
}

/* For an address that the JVM keeps for itself, such as a TLAB's. */
hot vaddr_t gc_plain_address(const struct gc *gc, vaddr_t address)
{
	return (address & gc->address_mask) | gc->address_base;
}

/* Decodes a wide field. False if its object may have moved since, which takes a decoder. */
hot bool gc_decode_if_current(const struct gc *gc, uint64_t word, vaddr_t *target)
{
	word &= -(uint64_t)(word >= LOWEST_ADDRESS);
	*target = gc_plain_address(gc, word >> gc->colour_bits) & -(uint64_t)(word != 0);
	return !(word & gc->stale_colours);
}

/*
 * Decodes a batch of references on one thread. A lookup in the collector's forwarding tables takes
 * a lock, and after a relocation nearly every reference needs one. So the decoder keeps the lock,
 * and its first failure, until decoder_finish().
 */
struct decoder {
	struct gc *gc;
	struct oop_encoding oops;
	bool locked;
	int failure;
	struct colour colour; /* of the plain addresses in hand */
};

/*
 * One for each thread, to free. Ask before the stacks are read: a word that is newer than the
 * answer mostly decodes the same.
 */
static inline struct stack_colours *gc_stack_colours(struct gc *gc, const address_list *threads)
{
	struct stack_colours *found = xcalloc(threads->len + 1, sizeof(*found));

	if (gc->backend->stack_colours)
		gc->backend->stack_colours(gc, threads, found);
	return found;
}

/* The words from now on are of the frame that begins at `sp`. */
static inline void decoder_enter_frame(struct decoder *decoder, const struct stack_colours *colours,
				       vaddr_t sp)
{
	decoder->colour = sp < colours->inner_end ? colours->inner : colours->outer;
}

/* They may be of any frame. */
static inline void decoder_enter_stack(struct decoder *decoder, const struct stack_colours *colours)
{
	decoder->colour = colours->inner_end == UINT64_MAX ? colours->inner : (struct colour){ 0 };
}

static inline struct decoder decoder_of(struct gc *gc)
{
	return (struct decoder){ gc, gc->vm->layout.oops };
}

/*
 * For a word outside an object's fields, such as a handle or a word on a stack. Gives the addresses
 * that it may stand for, and returns how many: none if it is no reference, and two if it may be
 * from before or after a relocation. The later address comes last.
 */
int decode_word(struct decoder *decoder, uint64_t word, vaddr_t found[2]);

/* The same, with one answer: the later address, 0 for null, or NOWHERE. */
vaddr_t decode_word_to_latest(struct decoder *decoder, uint64_t word);

/* For a field or an element of an array. Returns 0 for null, and may return NOWHERE. */
hot vaddr_t decode_field(struct decoder *decoder, uint64_t word, bool narrow)
{
	vaddr_t target;

	if (narrow)
		return reference_widen(decoder->oops, word);
	if (likely(gc_decode_if_current(decoder->gc, word, &target)))
		return target;
	return decode_word_to_latest(decoder, word);
}

/* Ends the batch. Returns why a word could not be decoded, or else `result`. */
int decoder_finish(struct decoder *decoder, int result) must_check;

/*
 * One word of either width, without the lock: only for a scan in which no other thread decodes.
 * Returns as decode_word() does, or a negative errno.
 */
must_check static inline int gc_decode(struct gc *gc, uint64_t word, bool narrow, vaddr_t found[2])
{
	found[0] = narrow ? reference_widen(gc->vm->layout.oops, word) : word;
	return !narrow && gc->backend->resolve ? gc->backend->resolve(gc, word, found) : word != 0;
}
