/*
 * A full heap hardly changes from one full collection to the next, and a marking may be too short
 * to parse all of it. So the chunks of earlier markings are put aside, and one is taken back where
 * the heap has the same bytes again. Mark words are left out of that, since a marking writes them.
 */
#pragma once

#include "snapshot/chunk.h"

struct copier;
struct snapshot;
struct spooled_segment;

/* Takes over a chunk that would be dropped, and leaves it cleared. False if it is of no use. */
bool unmoved_put_aside(struct snapshot *snapshot, struct chunk *chunk);

/* After the copy in hand was parsed into the chunk. */
void unmoved_prepare(struct copier *copier, struct chunk *chunk);

/*
 * Returns 1 if it has replaced an empty chunk with an earlier one, and moved the cursor past that.
 * Threads may call it at once, for different addresses.
 */
int unmoved_take_back(struct snapshot *snapshot, struct copier *copier,
		      const struct spooled_segment *spooled, struct chunk *chunk,
		      struct cursor *cursor) must_check;

void unmoved_free(struct snapshot *snapshot);
