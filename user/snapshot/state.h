/*
 * What the files of the dump share. docs/dump.md gives the method and the reasons for it.
 *
 * A census says where the objects are. They are copied to the spool in chunks, each within one era
 * of the collector, and each chunk remembers where it points. The dump is whole once every chunk
 * holds in one listing, whose addresses are then the objects' ids.
 */
#pragma once

#include "census/reader.h"
#include "heap/layouts.h"
#include "snapshot/snapshot.h"

/* Also the size of an extent of the spool. */
#define CHUNK_BYTES (256 * KIB)
/* The spool is given back in few parts, since each may have to wait for the disk. */
#define SPOOL_PARTS 32
/* How far a thread may encode ahead of the file. */
#define PIECES_PER_WRITER 3
/* The most that a thread needs for that, and to compress. */
#define WRITER_BYTES ((10 + 3 * PIECES_PER_WRITER) * CHUNK_BYTES)
/* The target of a reference that leads nowhere. */
#define NOWHERE 1
#define PROGRESS_EVERY_NS (100 * NS_PER_MS)

#define hot static inline __attribute__((always_inline))
#define cold static __attribute__((noinline))

enum role { ROLE_FIELD, ROLE_CONSTANTS, ROLE_FRAME_WORD, ROLE_FRAME_HALF };

/* A reference that is read again when its target moves. */
struct fixup {
	vaddr_t slot;
	uint64_t target : 60, role : 2, stale : 1;
};

/* A place in a lot's ranges: `at` lies in one that stops at `end`, and `next` follows that. */
struct cursor {
	vaddr_t at, end;
	size_t next;
};

/* An array that is spread over several chunks. */
struct large_array {
	const struct type *type;
	vaddr_t address, end;
	uint32_t length;
};

struct mirror {
	struct type *type;
	vaddr_t address;
};

/* Whole objects, or a slice of a large array. */
struct chunk {
	struct cursor from;
	vaddr_t end;
	struct large_array array; /* its type is NULL unless this is a slice */
	uint32_t extent;
	bool due; /* to be copied again */
	bool has_stale_fixups;
	/* Where there were too many references to tie each. */
	bool points_to_movable, points_beyond_listing;
	uint64_t *starts; /* a bit for each 8 bytes, from the 512 in which it begins */
	VEC(struct fixup) fixups;
	address_ranges targets; /* cover all that its other references point to */
	VEC(struct mirror) mirrors;
	address_list
		left_out; /* mostly what the CDS archive has ready for classes not yet loaded */
	uint32_t oversized; /* objects that no chunk can hold */
};

/* The objects of one part of the census. */
struct spooled_segment {
	VEC(uint8_t) ranges; /* gaps and lengths in words, seven bits at a time */
	vaddr_t end;
	struct cursor cursor; /* up to here it is cut into chunks */
	struct large_array array; /* that the cursor is in */
	VEC(struct chunk) chunks;
	struct segment *segment; /* during a round; NULL once the census has dropped it */
	bool short_lived, broken;
};

struct place {
	vaddr_t start, end;
	uint64_t stamp;
	bool may_move; /* any young collection may move or free it */
	bool moved;
};

/* The regions of a listing, quick to look up. */
struct atlas {
	VEC(struct place) places;
	uint32_t *first; /* for each granule, the first place that ends after its start */
	vaddr_t start, span;
	uint32_t shift;
};

enum root_kind { ROOT_JNI = 1, ROOT_FRAME = 3, ROOT_CLASS = 5, ROOT_THREAD = 8, ROOT_VM = 0xff };

struct root {
	vaddr_t target;
	uint32_t thread; /* from 1 */
	uint8_t kind;
};

struct dump {
	struct census_hooks hooks;
	const struct dump_options *options;
	struct error *err;
	struct gc *gc;
	struct scan_ctx *scan;
	struct types types;
	pthread_mutex_t lock; /* of `lots`, the extents and the collector's resolve() */
	VEC(struct spooled_segment *) segments;
	VEC(uint32_t) free_extents;
	_Atomic uint32_t extent_count;
	struct atlas atlas;
	uint64_t move_seq;
	VEC(struct root) roots;
	uint32_t thread_count;

	VEC(struct spooled_segment *) work; /* of this round */
	atomic_size_t next_work;
	atomic_int failure; /* of this round */
	atomic_int spool_errno;
	_Atomic uint64_t spooled_bytes, next_progress_ns;
	uint64_t object_bytes, time_ns;
	unsigned catch_ups;
	bool checked_room, refused, timed_out, whole;
};

static inline const struct place *atlas_find(const struct atlas *atlas, vaddr_t address)
{
	const struct place *place;

	if (address - atlas->start >= atlas->span)
		return NULL;
	place = &atlas->places.items[atlas->first[(address - atlas->start) >> atlas->shift]];
	while (place->end <= address)
		place++;
	return place->start <= address ? place : NULL;
}

static inline size_t chunk_spooled_bytes(const struct chunk *chunk)
{
	return MIN(chunk->end - chunk->from.at, CHUNK_BYTES);
}

static inline size_t chunk_start_words(const struct chunk *chunk)
{
	return howmany(chunk->from.at % 512 + chunk_spooled_bytes(chunk), 512);
}

/* Which elements of its array a slice holds. */
static inline struct address_range chunk_elements(const struct chunk *chunk)
{
	const struct klass *klass = &chunk->array.type->klass;
	vaddr_t first = chunk->array.address + klass->base_bytes;
	vaddr_t end = first + ((uint64_t)chunk->array.length << klass->element_shift);

	first = MAX(first, chunk->from.at);
	return (struct address_range){ first, MAX(first, MIN(end, chunk->end)) };
}

/* lots.c */
void segments_add(struct census_hooks *hooks, const struct region *region, struct segment *segment);
/* Moves on to the next range if the cursor is at the end of one. False after the last. */
bool spooled_segment_advance(const struct spooled_segment *spooled, struct cursor *cursor);
/* Drops what the census has dropped, and marks what points to regions that have moved. */
void segments_sync(struct dump *dump, const struct heap_listing *listing, uint64_t move_seq,
		   heap_counts *all);
void segments_free(struct dump *dump);
void chunk_clear(struct chunk *chunk);

/* spool.c */
uint32_t spool_claim(struct dump *dump);
void spool_release(struct dump *dump, const struct chunk *const *chunks, size_t count);
int spool_write(struct dump *dump, const struct chunk *chunk, const void *bytes) must_check;
/* With its ties' last values in place. */
int spool_read(struct dump *dump, const struct chunk *chunk, uint8_t *bytes) must_check;

/* copy.c */
/* -EBUSY once the era of the listing is over; else `result`. */
int dump_confirm(const struct dump *dump, int result) must_check;
/* The places that a wide word may point to; see gc_backend.resolve(). */
int dump_resolve(struct dump *dump, uint64_t word, vaddr_t found[2]) must_check;
/* Does the round's work. -EBUSY: the era ended. -EBADMSG: some part must be walked again. */
int dump_copy(struct dump *dump) must_check;

/* roots.c */
int dump_list_roots(struct dump *dump) must_check;

/* dump.c */
/* Any thread may call it. */
void dump_show_progress(struct dump *dump, const char *doing, uint64_t done_bytes);
