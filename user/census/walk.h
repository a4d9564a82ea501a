/*
 * Copies a stretch of a region and counts its objects. What a walk finds is believed only after
 * gc_verify(). -EBADMSG means that it met something that is no object.
 */
#pragma once

#include "census/counts.h"
#include "heap/class_cache.h"
#include "hotspot/tlabs.h"

/* Each object's size waits on its header and its class. Several walks in step fill that wait. */
#define LANES 8
/* All lanes' copies together stay in a core's second cache. */
#define COPY_BYTES (64 * KIB)

/* Counts the objects that start from `at` and before `to`. */
struct walk {
	/* Within the copy: the next header, and where to look up. */
	const uint8_t *next, *stop;
	unsigned lane;
	bool broken;

	const struct region *region;
	vaddr_t at, to, top;
	vaddr_t run_start; /* of the objects that lie back to back before `at` */
	const struct address_range *hole, *holes_end; /* those that end after `at` */
	struct segment segment;
	uint32_t *met; /* the classes that have a count, with room for all */
	size_t met_count;
	vaddr_t counted_from; /* what lies before is in the segment's tallies */

	uint8_t *copy;
	vaddr_t copy_start, copy_end;
	size_t read_bytes;
};

/* One thread's. */
struct walker {
	struct mem *mem;
	struct classes *classes;
	struct object_layout layout;
	bool keeps_ranges;
	const struct mark_layout *marks; /* NULL unless mark words are decoded, which is slower */
	struct map mark_rows; /* class and mark -> 1 + its index in the marks of the walk in hand */
	struct class_cache cache;
	uint64_t (*counts)[LANES]; /* by class id: see walk_add_to_count() */
	size_t count_rows;
	struct walk walks[LANES];
	uint64_t bytes_read;
};

void walker_init(struct walker *walker, const struct gc *gc, bool keeps_ranges);
void walker_free(struct walker *walker);

/* `top` is where the region's objects end. The holes are sorted, and may be NULL. */
void walk_begin(struct walk *walk, const struct region *region, struct address_range stretch,
		vaddr_t top, const address_ranges *holes);

/* Moves the walk's start to the first place that looks like an object. -ENOENT if none is near. */
int walk_guess_start(struct walker *walker, struct walk *walk) must_check;

/* Walks as far as the map's bitmap goes. */
int walk_marked(struct walker *walker, struct walk *walk, const struct object_map *map) must_check;

/*
 * Walks the rest, checking each object before it counts it. On failure, all before `at` is right.
 */
int walk_carefully(struct walker *walker, struct walk *walk) must_check;

/*
 * Walks the rest of several, until one of them ends, and sets *ended to its index. A walk that
 * fails here has wrong counts. For regions without an alignment of their own.
 */
int walk_in_step(struct walker *walker, struct walk **walks, size_t walk_count,
		 size_t *ended) must_check;

/* An object's class and size; a size of 0 if it is none. */
struct sized {
	uint32_t id;
	uint64_t bytes;
};

/* Hands over what was counted, and makes the walk ready for walk_begin(). */
struct segment walk_end(struct walker *walker, struct walk *walk);
