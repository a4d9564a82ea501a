/*
 * A full heap hardly changes from one full collection to the next, and a marking may be too short
 * even to read it. So the segments and chunks of earlier markings are taken over unseen. One
 * marking need only hold the roots and the chunks that keep changing. The others are compared
 * afterwards. What is the same before a marking and after it is taken to have been so during it.
 * Only an object that the application has taken out and put back again belies that, and it is then
 * not reached.
 */
#pragma once

#include <stdatomic.h>

#include "census/counts.h"
#include "snapshot/chunk.h"

struct copier;
struct snapshot;
struct spooled_segment;

/* All zeroes at first. */
struct unmoved {
	uint64_t marking; /* the last listing's move_seq if it takes segments over, else 0 */
	bool is_frozen; /* that marking does not end */
	atomic_bool is_compared_late; /* some chunk was, after its end */
	VEC(struct segment) aside; /* during a listing that does not */
	pthread_mutex_t lock; /* of `changed` */
	struct map changed; /* a tile's number + 1 -> the last comparison that found it changed */
	unsigned comparisons, first_counted; /* changes from before that one are forgotten */
	unsigned tries_left; /* markings that are to begin with the changed tiles */
};

/*
 * Does what heap_counts_carry_over() does, and takes the segments of earlier markings over into
 * `marking`, which is the listing's move_seq. With 0 they wait for a later one.
 */
void unmoved_carry_over(struct snapshot *snapshot, const struct heap_listing *listing,
			uint64_t marking, heap_counts *all);

/* After the copy in hand was parsed into the chunk. */
void unmoved_prepare(struct copier *copier, const struct spooled_segment *spooled,
		     struct chunk *chunk);

/* Once the roots and every chunk are there, before the calls of unmoved_compare(). */
void unmoved_begin_comparison(struct unmoved *unmoved);

/*
 * Compares the chunks of earlier markings with the heap, in any phase of a collection, and makes
 * those due that differ. -EBADMSG: the census must walk the segment again. Threads may call it at
 * once.
 */
int unmoved_compare(struct copier *copier, struct spooled_segment *spooled) must_check;

/* For a snapshot that is cut short: makes due what is not known to hold in the last listing. */
void unmoved_drop_uncompared(struct snapshot *snapshot);

void unmoved_free(struct snapshot *snapshot);
