/* The segments of a census, as a snapshot cuts them into chunks and keeps those up to date. */
#pragma once

#include "census/counts.h"
#include "snapshot/snapshot.h"
#include "snapshot/unmoved.h"

/* The objects of one segment of the census. */
struct spooled_segment {
	byte_list ranges; /* gaps and lengths in words, as varints */
	vaddr_t end;
	struct cursor cursor; /* up to here it is cut into chunks */
	struct large_array array; /* that the cursor is in */
	VEC(struct chunk) chunks;
	struct segment *segment; /* during a round; NULL once the census has dropped it */
	bool short_lived, broken;
	bool is_aside; /* see snapshot/unmoved.h */
};

typedef VEC(struct spooled_segment *) spooled_list;

struct segments {
	pthread_mutex_t
		lock; /* of `all` while the census adds to it, and of classes_with_objects */
	spooled_list all;
	/* For each region of the heap's index: any young collection may move or free it. */
	bool *may_move;
	struct map classes_with_objects; /* by their layout's index + 1 */
	_Atomic uint64_t spooled_bytes, bytes_read;
	uint32_t cuts; /* so far: see snapshot/mend.h */
	uint64_t cut_ns;
	struct unmoved unmoved;
	bool lasting_moved; /* between the last two, a region did that was not expected to */
};

/* Takes the ranges of a segment that the census has verified. Any thread may call it. */
void segments_add(struct segments *segments, const struct region *region, struct segment *segment);

/*
 * Moves the snapshot on to a new listing. Drops what the census has dropped, and marks what points
 * to regions that have moved. Returns whether any has. If none has and it `keeps_cut`, all chunks
 * stay.
 */
bool segments_sync(struct snapshot *snapshot, const struct heap_listing *listing, uint64_t move_seq,
		   heap_counts *all, bool keeps_cut);

void segments_free(struct snapshot *snapshot);

static inline bool snapshot_skips(const struct snapshot *snapshot,
				  const struct spooled_segment *spooled)
{
	return spooled->short_lived && snapshot->young_mode != YOUNG_COPIED;
}

static inline bool snapshot_is_newer_than_cut(const struct snapshot *snapshot,
					      const struct chunk *chunk)
{
	return chunk->newer_than == snapshot->segments->cuts;
}

/* Moves on to the next range if the cursor is at the end of one. False after the last. */
bool spooled_segment_advance(const struct spooled_segment *spooled, struct cursor *cursor);

bool spooled_segment_has_copying_left(const struct spooled_segment *spooled);

/* For one that is not in `all`, or is about to leave it. */
void spooled_segment_free(struct snapshot *snapshot, struct spooled_segment *spooled);
