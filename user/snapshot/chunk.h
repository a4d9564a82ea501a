/* A piece of the heap that was copied in one read, with no object moving meanwhile. */
#pragma once

#include "heap/layouts.h"

/* A little less than a power of two, so that 16 bits can number all that a chunk refers to. */
#define CHUNK_BYTES (248 * KIB)

enum fixup_role {
	FIXUP_FIELD,
	FIXUP_CONSTANTS, /* a class's constants_slot, which lies outside the heap */
	FIXUP_FRAME_WORD, /* these two are guesses from the frames in a stack chunk */
	FIXUP_FRAME_HALF,
};

/*
 * A reference that is read again when its target moves. While it is stale, its target is unknown.
 */
struct fixup {
	vaddr_t slot;
	uint64_t target : 60, role : 2, stale : 1;
};

/* A place in a segment's ranges: `at` lies in one that stops at `end`, and `next` follows that. */
struct cursor {
	vaddr_t at, end;
	size_t next;
};

/* An array that is spread over several chunks. */
struct large_array {
	const struct class_layout *class;
	vaddr_t address, end;
	uint32_t length;
};

struct mirror {
	const struct class_layout *class; /* that it stands for */
	vaddr_t address;
};

/* What a sink has made of a chunk begins with this. */
struct kept_chunk {
	void (*free)(struct kept_chunk *kept);
};

/* Whole objects, or a slice of a large array. */
struct chunk {
	struct cursor from;
	vaddr_t end;
	struct large_array array; /* its class is NULL unless this is a slice */
	uint32_t extent; /* of the spool */
	uint32_t newer_than; /* 0, or the number of a cut after which its objects were made */
	bool due; /* to be copied again */
	bool has_stale_fixups;
	/* Set where there were too many such references for a fixup each. */
	bool points_to_movable, points_beyond_listing;
	uint64_t *starts; /* a bit for each 8 bytes, from the 512 in which it begins */
	VEC(struct fixup) fixups;
	address_ranges targets; /* cover all that its other references point to */
	VEC(struct mirror) mirrors;
	/* Mostly what the CDS archive has ready for classes that are not loaded yet. */
	address_list left_out;
	uint32_t oversized; /* objects that no chunk can hold */
	uint32_t unreadable; /* objects of a class whose fields cannot be read */

	uint64_t hash, latest_hash; /* of the copy that was kept, and of the last that was read */
	uint32_t hashed_bytes; /* 0 if it can hold no reference */
	uint32_t read_in; /* the number of the cut after which it was last read */
	uint64_t read_ns;
	bool is_from_raw_copy; /* its first reading after that cut */
	bool is_swept; /* it was read a second time */
	uint8_t heat; /* for how many more cuts it counts as hot, since it had changed */

	/* See snapshot/unmoved.h. */
	uint64_t marking; /* the last in which it is known to hold */
	uint64_t unmarked_hash; /* 0 if it has none */
	uint32_t unmarked_bytes; /* that this was taken of */

	/* The rest is only for a sink, and then `extent` is unused, and mostly `starts`. */
	struct kept_chunk *kept;
	bool is_sealed;
};

static inline size_t chunk_spooled_bytes(const struct chunk *chunk)
{
	return MIN(chunk->end - chunk->from.at, CHUNK_BYTES);
}

static inline bool chunk_lacks_seal(const struct chunk *chunk)
{
	return !chunk->is_sealed &&
	       (chunk->fixups.len || chunk->points_to_movable || chunk->points_beyond_listing);
}

static inline size_t chunk_start_words(const struct chunk *chunk)
{
	return howmany(chunk->from.at % 512 + chunk_spooled_bytes(chunk), 512);
}

/* Of the object that the lowest bit of `word` stands for, if that is from starts[index]. */
hot size_t chunk_offset_of_start(const struct chunk *chunk, size_t index, uint64_t word)
{
	return 512 * index + 8ULL * __builtin_ctzll(word) - chunk->from.at % 512;
}

/* Whether an object of a spooled chunk starts at an address that is a multiple of 8. */
hot bool chunk_has_start(const struct chunk *chunk, vaddr_t address)
{
	if (chunk->array.class)
		return address == chunk->array.address && address == chunk->from.at;
	return address - chunk->from.at < chunk_spooled_bytes(chunk) &&
	       chunk->starts[address / 512 - chunk->from.at / 512] >> address / 8 % 64 & 1;
}

/* Which elements of its array a slice holds. */
static inline struct address_range chunk_elements(const struct chunk *chunk)
{
	const struct klass *klass = &chunk->array.class->klass;
	vaddr_t first = chunk->array.address + klass->base_bytes;
	vaddr_t end = first + ((uint64_t)chunk->array.length << klass->element_shift);

	first = MAX(first, chunk->from.at);
	return (struct address_range){ first, MAX(first, MIN(end, chunk->end)) };
}

/* Frees all that was found in it, and makes it due. */
void chunk_clear(struct chunk *chunk);
