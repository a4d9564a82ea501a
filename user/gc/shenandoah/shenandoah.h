/* What the files of the Shenandoah back end share. */
#pragma once

#include <pthread.h>

#include "gc/pauses.h"
#include "hotspot/threads.h"

#define SHEN_MAX_RECORD 192

enum { SHEN_AFFILIATION_YOUNG = 1, SHEN_AFFILIATION_OLD };
enum shen_kind { SHEN_FREE, SHEN_REGULAR, SHEN_HUMONGOUS, SHEN_CONTINUED, SHEN_MOVING, SHEN_BAD };

struct shen_layout {
	uint64_t heap_size, regions, region_count, committed, region_bytes;
	uint64_t bottom, end, top, state;
	/* The values of a region's state. */
	uint64_t uncommitted, empty, trash, regular, pinned, humongous, pinned_humongous, continued;
	uint64_t cset, pinned_cset;
	/* The rest is not exported. Offsets in a region, and how much of one to copy: */
	uint64_t emptied_at, top_before_promotion, fill_boundary, age, record_size;
	/* Addresses; the last three may be 0. */
	vaddr_t cycles, pauses, bitmap, tams;
	vaddr_t bitmap_complete, affiliations, unloaded_classes;
};

/* The figures of a GCMemoryManager, as they lie in it. */
struct shen_manager {
	uint64_t ended, total_ticks, began_at;
	uint8_t active;
};

/* Where the collector is in its work. */
struct shen_phase {
	struct shen_manager cycles, pauses;
	uint64_t unloaded_classes; /* or UNKNOWN */
	uint8_t bitmap_complete; /* below each TAMS the bitmap tells what is alive */
};

/* One region. */
struct shen_record {
	enum shen_kind kind;
	bool pinned, old;
	uint8_t age;
	vaddr_t top,
		tams; /* what lies above the top at mark start is newer than the last marking */
	uint64_t emptied_at; /* the time at which it was last recycled */
	vaddr_t fill_boundary;
};

struct shenandoah {
	struct gc gc;
	struct shen_layout at;
	struct pauses heap;
	uint64_t region_bytes;
	address_list objects; /* each ShenandoahHeapRegion */
	size_t last_moving; /* the region that kept the last listing from being taken */
	uint64_t harmless_unloadings; /* a count of unloaded classes of which none had an object */

	pthread_mutex_t lock; /* for what follows */
	struct shen_record *table;
	struct shen_phase seen; /* at the last look */
	uint64_t suspects; /* pauses that polling could not tell from a full collection */
};

static inline struct shenandoah *shen_of(struct gc *gc)
{
	return container_of(gc, struct shenandoah, gc);
}

static inline vaddr_t shen_bottom(const struct shenandoah *shen, size_t index)
{
	return shen->heap.heap_start + index * shen->region_bytes;
}

/* layout.c */
int shen_layout_read(struct shenandoah *shen, struct error *err) must_check;
int shen_records_read(const struct shenandoah *shen, size_t first, size_t count,
		      struct shen_record *records) must_check;

/* phase.c */
/* The phase, in a pause or not. */
int shen_phase_peek(const struct shenandoah *shen, struct shen_phase *phase) must_check;
/* The phase outside any pause, or -EBUSY; and a number that changes with each full collection. */
int shen_phase_quiet(struct shenandoah *shen, struct shen_phase *phase,
		     uint64_t *compactions) must_check;
/* Ends a read that began at `phase`: `result` if no pause or cycle began since, else -EBUSY. */
int shen_phase_confirm(const struct shenandoah *shen, const struct shen_phase *phase,
		       int result) must_check;
/* Changes when a marking ends, and so before any class is unloaded. */
uint64_t shen_markings(const struct shenandoah *shen, const struct shen_phase *phase);

/* follow.c */
int shen_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		struct error *err);
