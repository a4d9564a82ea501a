/* What the files of the G1 back end share. */
#pragma once

#include <pthread.h>

#include "gc/pauses.h"
#include "hotspot/threads.h"

#define G1_MAX_RECORD 1024
#define G1_MAX_HEAP_OBJECT (16 * KIB)

enum g1_kind {
	G1_FREE,
	G1_EDEN,
	G1_SURVIVOR,
	G1_HUMONGOUS,
	G1_CONTINUED,
	G1_OLD,
	G1_ARCHIVE,
	G1_BAD
};

struct g1_layout {
	uint64_t manager, table, table_base, table_length, grain;
	uint64_t record_size, bottom, top, tag;
	uint64_t starts_humongous, old_mask, archive_mask;
	uint64_t monitoring, eden_committed, survivor_committed, old_committed;
};

/* A copy of every HeapRegion object, as of one quiet point. */
struct g1_table {
	address_list objects; /* by region index; 0 where the heap never grew */
	uint8_t *records;
	struct pause_count pauses;
};

/* What the last look at the table showed of a region. */
struct g1_seen {
	enum g1_kind kind;
	bool has_mark_start;
	vaddr_t top;
	uint32_t frees; /* no newer than the top */
	uint32_t frees_before_look, changes;
};

/* Where the results of the last marking are; none of it is exported. */
struct g1_marks {
	uint64_t limit; /* offset in a region of the address below which the bitmap decides */
	vaddr_t bitmaps[2], objects[2]; /* the bits, and what the marker's pointers to them hold */
	vaddr_t previous; /* the marker's pointer to the finished bitmap; 0 if there is only one */
	uint32_t shift;
};

struct g1 {
	struct gc gc;
	struct g1_layout at;
	struct pauses pauses;
	uint64_t region_bytes;
	size_t region_count;
	struct g1_marks marks;
	vaddr_t young_count; /* only PerfData tells young pauses from those of a marking; or 0 */

	pthread_mutex_t lock; /* for what follows */
	struct g1_table table;
	struct g1_seen *seen;
	uint64_t resets; /* how often everything had to be taken as moved */
	bool probes_miss;
};

static inline struct g1 *g1_of(struct gc *gc)
{
	return container_of(gc, struct g1, gc);
}

static inline const uint8_t *g1_record(const struct g1 *g1, size_t index)
{
	return g1->table.records + index * g1->at.record_size;
}

static inline vaddr_t g1_bottom(const struct g1 *g1, size_t index)
{
	return g1->pauses.heap_start + index * g1->region_bytes;
}

/* table.c */
int g1_table_open(struct g1 *g1, struct error *err) must_check;
int g1_table_read(struct g1 *g1) must_check;
enum g1_kind g1_kind_of(const struct g1 *g1, const uint8_t *record);

/* moves.c. The caller holds the lock for the first three. */
int g1_observe(struct g1 *g1) must_check;
bool g1_counts_frees(const struct g1 *g1);
uint64_t g1_stamp(const struct g1 *g1, size_t index, const uint8_t *record,
		  struct pause_count pauses);
/* Copies the region's object at a quiet point, if it is still the region of the listing. */
int g1_reread(struct g1 *g1, const struct region *region, uint8_t record[G1_MAX_RECORD],
	      struct pause_count *pauses) must_check;

/* marks.c */
/* -ENOTSUP if they cannot be found. */
int g1_marks_find(struct g1 *g1) must_check;
int g1_marks_copy(struct g1 *g1, const struct region *region, const uint8_t *record,
		  struct object_map *map) must_check;

/* follow.c */
int g1_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	      struct error *err);
