/*
 * A collector, as the scans see it. They read the heap like a sequence lock, region by region:
 *
 *   list      list the regions at a moment when every object is in exactly one of them
 *   objects   learn where one region's objects start; then copy and walk it
 *   verify    believe that walk only if the region is still what it was in the listing
 *
 * Results that every callback may give, beside those of mem.h:
 *   -EBUSY    objects are moving, or a pause is on: ask again
 *   -ESTALE   the region has moved or was freed since the listing
 */
#pragma once

#include "base/range.h"
#include <pthread.h>

#include "gc/offsets.h"
#include "hotspot/classes.h"
#include "probe/alloc_probes.h"
#include "probe/clock.h"

#define MAX_GENERATIONS 2
#define MAX_SPACES 3

/* What a collector manages as a unit: a page, a region, a space; or one humongous object. */
struct region {
	vaddr_t start, end, top;
	/*
	 * Where two listings agree on start and stamp, what lay below the earlier top has not
	 * moved.
	 */
	uint64_t stamp;
	uint64_t handle; /* the back end's own */
	const char *kind;
	uint8_t generation; /* index into heap_listing.generations */
	uint8_t age; /* collections that its objects have survived, beyond what their marks say */
	bool short_lived; /* the next young collection may move it, so it is read first */
	bool allocating; /* threads may have TLABs or half-made objects in it */
	/* It is older than the latest marking, at whose start the threads gave up their TLABs. */
	bool predates_marking;
	bool splittable; /* a whole space with no bitmap, to be read in pieces */
	bool humongous; /* one object, and perhaps a filler after it */
	/*
	 * Dead objects may lie, whole, within its fillers or free blocks, so only gc.offsets or a
	 * walk tells where real ones start.
	 */
	bool has_hidden_dead;
	bool immortal; /* all its objects count as reachable */
	uint32_t alignment; /* of its objects, if above the JVM's; else 0 */
	/*
	 * Not 0 where objects lie among free blocks, any of which may be filled while the stamp
	 * stays the same: the least that a block takes. See free_blocks.h.
	 */
	uint32_t min_block;
	/* Of ZGC's pages; elsewhere state is NULL. */
	struct page_facts {
		const char *state;
		uint32_t seqnum;
		bool has_refcount;
		int32_t refcount;
	} page;
};

static inline bool region_is_new(const struct region *region)
{
	return region->allocating && region->short_lived;
}

/* Any figure may be UNKNOWN. */
struct space {
	const char *name;
	vaddr_t start, end;
	uint64_t used, capacity, largest_free;
};

struct generation {
	struct space whole;
	uint64_t collections;
	struct space spaces[MAX_SPACES];
	size_t space_count;
};

struct gc_counters {
	uint64_t collections; /* of any kind */
	uint64_t markings; /* changes when liveness data is replaced by newer */
};

struct heap_listing {
	VEC(struct region) regions; /* those in use, by address */
	struct generation generations[MAX_GENERATIONS]; /* young first */
	size_t generation_count;
	uint64_t used, capacity, max_capacity;
	vaddr_t start, end; /* the heap's reserved range; needed only for space_unplaced() */
	const char *doubt; /* why a linear walk may miscount, as a sentence for the user; or NULL */
	bool is_in_marking; /* of a full collection, in which no thread runs or has a TLAB */
	struct gc_counters counters; /* from just before; gc_list_heap() fills them in */
};

/* Where the objects of a region start. The caller keeps one from call to call, for its buffer. */
struct object_map {
	/* Below marked_end they start at region.start + (set bit << shift), low bit first. */
	vaddr_t marked_end;
	uint32_t shift;
	VEC(uint64_t) bits;
	bool has_stale_bits; /* some may be set within a marked object */
	/* From marked_end to top they follow one another, but for TLAB holes. */
	vaddr_t top;
	bool ends_in_filler; /* beyond `top`, so no later look can find more objects there */
	uint64_t guard; /* for verify() */
	bool approximate; /* it was insisted on, and may take in dead objects or lost copies */
};

/* How far the caller can wait for the collector. */
enum urgency {
	PATIENT,
	HURRIED, /* time is short: do not wait for a marking to end */
	FROZEN, /* the JVM is stopped, and the caller will check that it stayed so */
};

struct gc {
	const struct gc_backend *backend;
	const struct vm *vm;
	struct classes *classes;
	struct clock clock;
	bool generational; /* for collectors that report phases */
	bool hides_pauses_from_usdt; /* no tracepoint tells which parts of a cycle are pauses */
	bool ageless; /* neither its objects nor its regions have an age */
	struct offset_table offsets; /* see has_hidden_dead; known after a listing */
	vaddr_t good_colours; /* where the JVM has their mask, if references have colours */
	struct map words; /* see managers.h */
	struct pauses *pauses; /* only if it can be read inside its full collections */
	/*
	 * The rest is for references.h alone. The JVM's own heap addresses, such as a TLAB's, are
	 * (address & mask) | base in a listing. As of the last listing, so is a wide reference once
	 * it is shifted right by colour_bits, unless it has one of the stale colours.
	 */
	vaddr_t address_mask, address_base;
	uint64_t stale_colours;
	uint32_t colour_bits;
	pthread_mutex_t resolve_lock;
};

/* What makes a coloured reference of a plain address. `bits` is 0 if that is not known. */
struct colour {
	uint32_t bits, shift;
};

/* Of the plain addresses that one thread holds. */
struct stack_colours {
	struct colour
		inner; /* its registers, its handles, and the frames that begin below inner_end */
	struct colour outer;
	vaddr_t inner_end;
};

/*
 * To add a collector: fill in one of these in a file or folder of its own, and list it in gc.c.
 * Only gc/ calls these directly.
 *
 * objects(), verify(), free_block(), verify_free_blocks() and move_seq() are called from several
 * threads at once, and beside tick() and resolve(). resolve() is called by one thread at a time:
 * see references.h. None of those runs beside list_heap(), which only the scan's first thread
 * calls.
 */
struct gc_backend {
	const char *name;
	const char *vm_flag; /* on when the JVM runs this collector */
	size_t size; /* of the back end's struct, which starts with a struct gc and arrives zeroed
		      */
	/* Its young and old memory managers on JDK 8, where they do not hold their names. */
	const char *jdk8_managers[MAX_GENERATIONS];
	const char *pause_name; /* for SUBJECT_PAUSE */
	const char *untimed_name; /* for KNOWN_UNTIMED, if that is not like its manager's others */

	int (*open)(struct gc *gc, struct error *err);
	void (*close)(struct gc *gc); /* optional; also after a failed open() */
	/* Optional. Adds its probes; those that only `lull events` needs, only if `recording`. */
	void (*probes)(struct gc *gc, bool recording, struct probe_set *set);
	int (*counters)(struct gc *gc, struct gc_counters *counters);
	/* Optional. Called about every millisecond while regions are being read. */
	void (*tick)(struct gc *gc);

	/* Fills an empty listing. Sets err only with -ENOTSUP. */
	int (*list_heap)(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			 struct error *err);
	/*
	 * Optional. The map arrives saying that objects follow one another from start to top.
	 * -E_DEFERRED: a marking is under way, so read other regions first.
	 */
	int (*objects)(struct gc *gc, const struct region *region, enum urgency urgency,
		       struct object_map *map);
	/* -E_DEFERRED: the region is in place, but the map that gave `guard` is out of date. */
	int (*verify)(struct gc *gc, const struct region *region, uint64_t guard);

	/*
	 * Both only for regions with a min_block; free_blocks.h has their contracts. While the
	 * stamp lasts, blocks must be split but not joined, except for the region's last.
	 */
	int (*free_block)(struct gc *gc, const struct region *region, vaddr_t at, const void *head,
			  uint64_t *bytes);
	int (*verify_free_blocks)(struct gc *gc, const struct region *region);

	/*
	 * A number that changes before any object moves. While it is what it was just before a
	 * listing, every object of that listing is still in its place.
	 */
	int (*move_seq)(struct gc *gc, uint64_t *move_seq);
	/*
	 * Only where references have colours. Gives the places in the last listing that a word may
	 * point to, and returns how many: none if it is no reference, two only for a word from a
	 * stack.
	 */
	int (*resolve)(struct gc *gc, uint64_t word, vaddr_t found[2]);
	/* Only where stacks are brought up to date lazily. `found` has zeroes for each thread. */
	void (*stack_colours)(struct gc *gc, const address_list *threads,
			      struct stack_colours *found);
	/* Only if it ever collects. Adds its passes, and its part of the layout: see follow.h. */
	int (*follow)(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		      struct error *err);
	/* Optional. Adds its card table and its bitmaps: see side_tables.h. */
	int (*side_tables)(struct gc *gc, struct address_range old, address_ranges *tables);
};

/* On failure too, *out is for gc_close(). */
int gc_open(const struct vm *vm, struct gc **out, struct error *err) must_check;
void gc_close(struct gc *gc, bool exiting);

/* Attaches the collector's probes, unless the clock is running already. */
int gc_start_clock(struct gc *gc, enum clock_source wanted, bool recording,
		   struct error *err) must_check;

/* Only the begin and the end of each collection, whatever the collector. */
struct probe_set gc_collection_probes(uint32_t ring_bytes);

/* The clock that it would choose. Attaches nothing. */
enum clock_source gc_best_clock(struct gc *gc);

/*
 * For each attempt at a listing by a scan that can do without mark words. Once a full collection
 * has begun since the first call, later ones can be read while they mark: see full_marking.h.
 */
void gc_allow_markings(struct gc *gc);

/*
 * For a JVM that stands still in a pause, with that CPU time. Returns true if this makes the pause
 * a quiet point, for a scan that can do without mark words. *phase gets its name.
 */
bool gc_allow_stopped_marking(struct gc *gc, uint64_t cpu_ns, bool needs_marks, const char **phase);

/* In a marking, and in a young collection the regions that it does not collect. */
static inline bool gc_is_readable_in_collections(const struct gc *gc)
{
	return gc->pauses;
}

/* See full_marking_now(). */
uint32_t gc_marking_now(const struct gc *gc);

/*
 * While the JVM is read through a copy that was taken inside a marking, that marking goes on, and
 * the clock stands still.
 */
void gc_hold_marking(struct gc *gc, bool holds);

/* After a listing inside a marking: how much of its time the JVM has spent in collections. */
unsigned gc_collecting_percent(struct gc *gc);

/* Replaces what the listing held. */
int gc_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
		 struct error *err) must_check;

int gc_objects(struct gc *gc, const struct region *region, enum urgency urgency,
	       struct object_map *map) must_check;

static inline int gc_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	return gc->backend->verify(gc, region, guard);
}

static inline int gc_counters(struct gc *gc, struct gc_counters *counters)
{
	return gc->backend->counters(gc, counters);
}

must_check static inline int gc_move_seq(struct gc *gc, uint64_t *move_seq)
{
	return gc->backend->move_seq(gc, move_seq);
}

/* Ends a read that began at `move_seq`: `result` if no object has moved since, else -EBUSY. */
int gc_confirm(struct gc *gc, uint64_t move_seq, int result) must_check;

static inline void gc_tick(struct gc *gc)
{
	if (gc->backend->tick)
		gc->backend->tick(gc);
}

static inline const char *gc_name(const struct gc *gc)
{
	return gc->backend->name;
}

/* The bytes of a listing that are known to be newer than the last collection. */
uint64_t gc_newly_allocated(const struct heap_listing *listing);
bool gc_has_eden(const struct heap_listing *listing);

/*
 * For back ends: makes the map a cleared bitmap from `start` to marked_end, and returns its words.
 */
uint64_t *object_map_clear(struct object_map *map, vaddr_t start, vaddr_t marked_end,
			   uint32_t shift);

/*
 * For back ends: a space whose regions may lie anywhere in the heap. gc_list_heap() gives it the
 * heap's range and, as its largest free block, as much of the widest gap between regions as it has
 * free.
 */
struct space space_unplaced(const char *name, uint64_t used, uint64_t capacity);

static inline void probe_set_add(struct probe_set *set, const char *function, struct lull_site site)
{
	vec_push(&set->specs, (struct probe_spec){ function, site });
}
