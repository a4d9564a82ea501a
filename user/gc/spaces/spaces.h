/*
 * What Serial, Parallel, CMS and Epsilon share: each generation has a fixed place and a few spaces,
 * each of which is one region. Objects move only in pauses, so the JVM's own counts of collections
 * are all the clock that they need; probes only wake the reader.
 */
#pragma once

#include "gc/pauses.h"

enum { YOUNG, OLD };
enum { EDEN, FROM, TO, NR_YOUNG_SPACES };

struct spaces_layout {
	uint64_t bottom, top, end; /* in a space */
	uint64_t young_spaces[NR_YOUNG_SPACES], old_space; /* in their generations */
};

struct spaces {
	struct gc gc;
	struct pauses pauses;
	struct spaces_layout at;
	vaddr_t generations[MAX_GENERATIONS];
	vaddr_t cause; /* the text of the current collection's; 0 if there is none to read */
};

static inline struct spaces *spaces_of(struct gc *gc)
{
	return container_of(gc, struct spaces, gc);
}

int spaces_open(struct gc *gc, struct error *err) must_check;

struct extent {
	vaddr_t bottom, top, end;
};

/* -EBADMSG unless it lies in the heap. */
int spaces_extent(const struct spaces *spaces, vaddr_t space, struct extent *extent) must_check;

/* The same, for the space that `pointer` points to. */
int spaces_follow(const struct spaces *spaces, vaddr_t pointer, struct extent *extent) must_check;

/* Adds a region for the extent unless it is empty, and returns its figures. */
struct space spaces_add(struct heap_listing *listing, const char *name, uint8_t generation,
			struct extent extent, struct pause_count count);

/* Adds one young space. Once all are there, the second adds up their generation. */
int spaces_add_young(const struct spaces *spaces, int which, struct pause_count count,
		     struct heap_listing *listing) must_check;
void spaces_total_young(struct heap_listing *listing);

/* Adds an old generation that is filled from bottom to top. */
int spaces_add_old(const struct spaces *spaces, struct pause_count count,
		   struct heap_listing *listing) must_check;

/* Lists the generations as of `count`. -EBADMSG if they make no sense. */
typedef int spaces_lister(struct spaces *spaces, struct pause_count count,
			  struct heap_listing *listing);

/* Runs list() at a quiet point, and adds up the heap's figures. */
int spaces_list_heap(struct gc *gc, spaces_lister *list, struct heap_listing *listing,
		     struct error *err) must_check;

/* Callbacks. */
int spaces_counters(struct gc *gc, struct gc_counters *counters);
int spaces_objects(struct gc *gc, const struct region *region, enum urgency urgency,
		   struct object_map *map);
int spaces_move_seq(struct gc *gc, uint64_t *move_seq);
int spaces_verify(struct gc *gc, const struct region *region, uint64_t guard);

/* serial.c: the framework of generations that CMS has in common with Serial. */
struct serial {
	struct spaces spaces;
	uint64_t young, old, reserved, statistics, invocations;
	uint64_t offsets, offset_bytes, biased_offset_bytes, offsets_cover;
};

int serial_open(struct gc *gc, struct error *err) must_check;
/* Adds the young generation, and places both. Call it once the old one is listed. */
int serial_list_young(struct spaces *spaces, struct pause_count count,
		      struct heap_listing *listing) must_check;

/* parallel.c. Up to JDK 22 a second bitmap, of the objects' last words, lies right after the first.
 */
struct parallel_bitmap {
	vaddr_t bits, end_bits; /* the second may be 0 */
	uint64_t count;
};

/* False if it is not found, as without symbols. */
bool parallel_bitmap_read(struct gc *gc, struct parallel_bitmap *bitmap);

/* follow.c */
int serial_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		  struct error *err);
int cms_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	       struct error *err);
int parallel_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		    struct error *err);
