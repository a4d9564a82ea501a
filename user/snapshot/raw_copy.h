/*
 * The bytes of the heap, read all at once just after a cut and parsed afterwards. What leaves a
 * collection between the cut and the first read of its holder is lost, and reading alone is several
 * times as quick as reading and parsing.
 */
#pragma once

#include "heap/scan.h"

/* The heap is read in pieces, each of which lies in one region and one aligned tile of this size.
 */
#define RAW_TILE_BYTES (256 * KIB)

/* The order of reading. There may be no room for the later ones. */
enum raw_rank { RAW_ARRAY, RAW_HOT, RAW_UNKNOWN, RAW_ALLOCATING, RAW_COLD };

struct raw_piece {
	struct address_range range;
	enum raw_rank rank;
	uint8_t *bytes; /* NULL if it could not be read */
};

/* All zeroes is one that has no room. */
struct raw_copy {
	uint8_t *room;
	size_t room_bytes;
	struct map ranks; /* a tile's number + 1 -> its rank + 1, for the next raw_copy_take() */
	VEC(struct raw_piece) pieces; /* by address */
	bool is_current; /* it was taken since the last cut, and not dropped */
};

/* The first use of a page takes longer than copying into it, so this uses `ready_bytes` now. */
void raw_copy_make_room(struct raw_copy *raw, size_t bytes, size_t ready_bytes);

/* A tile keeps the earliest rank that it is given. */
void raw_copy_rank(struct raw_copy *raw, struct address_range range, enum raw_rank rank);

/* Returns how many bytes it has read. They hold only if no object has moved since the listing. */
uint64_t raw_copy_take(struct raw_copy *raw, struct scan_ctx *scan,
		       const struct heap_listing *listing);

/* False unless it has all of that range. `bytes` may be NULL. Any thread may call it. */
bool raw_copy_get(const struct raw_copy *raw, struct address_range range, uint8_t *bytes);

/* Keeps only the room. */
void raw_copy_drop(struct raw_copy *raw);

/* Leaves it zeroed. */
void raw_copy_free(struct raw_copy *raw);
