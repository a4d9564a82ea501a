/* What the files of the ZGC back end share. docs/collectors.md explains the collector's terms. */
#pragma once

#include <pthread.h>

#include "gc/gc.h"
#include "hotspot/threads.h"

#define Z_GRANULE_SHIFT 21
#define Z_GRANULE (1ULL << Z_GRANULE_SHIFT)
#define Z_MAX_RECORD 256
#define Z_AGE_OLD 15

enum z_variant {
	Z_11, /* one generation; pages hold their own refcount and forwarding table */
	Z_SINGLE, /* 15 to 23 */
	Z_GENERATIONAL,
};

enum z_phase { Z_MARK, Z_MARK_COMPLETE, Z_RELOCATE /* or idle */ };
enum z_page_type { Z_SMALL, Z_MEDIUM, Z_LARGE };
enum { Z_YOUNG, Z_OLD }; /* a single generation is Z_YOUNG */

struct z_layout {
	uint64_t heap, globals, page_table, page_map, forwarding_table, forwarding_map;
	uint64_t offset_mask, good_mask, phase, seqnum;
	uint64_t page_size, page_type, page_seqnum, page_virtual, page_top, page_forwarding;
	uint64_t range_end, range_size;
	uint64_t forwarding_size, forwarding_length, forwarding_refcount;
	uint64_t allocator, physical, max_capacity, capacity, partitions, partition_count;
	/* Derived. */
	uint64_t page_live_map, page_refcount, forwarding_page;
};

/* Where a generation keeps its state. */
struct z_generation {
	vaddr_t object, phase, seqnum, forwardings;
	vaddr_t promoted_pages; /* the young pages that became old in place; else 0 */
};

struct z_state {
	struct z_cycle {
		uint32_t phase, seqnum;
	} of[MAX_GENERATIONS];
	uint64_t good; /* the colour of pointers that are up to date */
};

/* How many have started. */
static inline uint32_t z_relocations(struct z_cycle cycle)
{
	return cycle.seqnum - 1 - (cycle.phase != Z_RELOCATE);
}

/*
 * With two generations a pointer has one of bits 12 to 15 set, and its address starts above that.
 */
static inline unsigned z_colour_number(uint64_t pointer)
{
	return __builtin_ctzll(pointer >> 12 | 8);
}

/* The number of the last marking that has ended. Older pages were marked by it. */
static inline uint32_t z_last_marked(struct z_cycle cycle)
{
	return cycle.seqnum - (cycle.phase == Z_MARK);
}

/* A copy of a ZPage. Addresses are in the one mapping of the heap that lull reads. */
struct z_page {
	vaddr_t object, start, end, top;
	uint8_t type, generation, age;
	bool pinned; /* 11 only, as are the next three */
	int32_t refcount;
	vaddr_t entries;
	uint64_t entry_count;
	uint32_t seqnum,
		other_seqnum; /* of its own generation and of the other, when it was made */
	struct z_live_map {
		uint32_t seqnum, objects;
		uint64_t bytes, live_segments, claimed_segments;
		vaddr_t bits;
		uint64_t bit_count;
	} live;
};

/* A copy of a ZForwarding: the table of where one page's objects went. */
struct z_forwarding {
	vaddr_t start, page, entries;
	uint64_t entry_count;
	int32_t refcount; /* 0: done; negative: claimed for relocation in place */
	vaddr_t lowest_copy, highest_copy; /* both 0 until its entries were read */
};

typedef VEC(struct z_forwarding) z_forwardings;

/* Which addresses one relocation's copies are at, for a window of the heap. */
struct z_copies {
	uint64_t key; /* which relocation */
	z_forwardings forwardings;
	vaddr_t window_start, window_end;
	struct map granules; /* granule's address -> index into bitmaps + 1 */
	VEC(uint64_t *) bitmaps; /* a bit for each word */
};

struct z_saved_map {
	vaddr_t wanted; /* the ZPage, until its map is saved */
	uint64_t stamp;
	uint32_t marking; /* that the map is of, or 0 */
	uint8_t generation;
	struct object_map map;
};

/* Live maps that were overwritten when a reader wanted them, saved as the next marking ends. */
struct z_saved_maps {
	VEC(struct z_saved_map) entries;
	struct map by_start; /* -> index + 1 */
	uint32_t markings[MAX_GENERATIONS];
	uint64_t bytes;
};

struct z_table {
	vaddr_t start, entries;
	uint64_t count, shift; /* a count of 0: this granule has no table */
	uint64_t *copy, reads;
};

/* The forwarding tables of one generation that references were looked up in. */
struct z_tables {
	VEC(struct z_table) all;
	struct map by_granule; /* granule + 1 -> index */
	uint64_t copied_bytes, hand;
};

struct z_entry {
	uint64_t from_index;
	vaddr_t to;
};

struct zgc {
	struct gc gc;
	enum z_variant variant;
	bool x_names; /* JDK 21 and 22 start the single generation's names with X */
	struct z_layout at;
	vaddr_t heap, page_table, base;
	size_t granule_count; /* that the heap can use */
	uint32_t medium_shift;
	uint64_t watermark_offset; /* in a JavaThread; 0 until it is found */
	struct z_generation generations[MAX_GENERATIONS];
	size_t generation_count;
	uint64_t listings; /* how many were taken */
	struct z_state listed; /* at the last */
	bool listed_unfinished; /* a relocation may have been under way */
	struct z_tables tables[MAX_GENERATIONS];

	pthread_mutex_t lock;
	struct z_copies copies[MAX_GENERATIONS];
	struct z_saved_maps saved;
};

static inline struct zgc *zgc_of(struct gc *gc)
{
	return container_of(gc, struct zgc, gc);
}

static inline uint64_t z_granule_of(const struct zgc *z, vaddr_t address)
{
	return (address - z->base) >> Z_GRANULE_SHIFT;
}

/* Of the alignment of a page's objects. */
static inline uint32_t z_shift_of(const struct zgc *z, const struct z_page *page)
{
	if (page->type == Z_SMALL)
		return __builtin_ctz(z->gc.vm->layout.alignment);
	return page->type == Z_MEDIUM ? z->medium_shift : Z_GRANULE_SHIFT;
}

/* False for an empty entry. */
static inline bool z_entry_decode(const struct zgc *z, uint64_t word, struct z_entry *entry)
{
	bool is_old_format = z->variant == Z_11;

	*entry = (struct z_entry){ forwarding_from_index(word, is_old_format),
				   z->base + forwarding_to_offset(word, is_old_format) };
	return !forwarding_is_empty(word, is_old_format);
}

/* layout.c */
int z_layout_read(struct zgc *z, struct error *err) must_check;
int z_state_read(const struct zgc *z, struct z_state *state) must_check;
/*
 * Ends a read that began with z_state_read(): `result` if no phase has changed since, else -EBUSY.
 */
int z_state_confirm(const struct zgc *z, const struct z_state *state, int result) must_check;
int z_capacity_read(const struct zgc *z, uint64_t *capacity, uint64_t *max_capacity) must_check;

/* pages.c */
typedef VEC(struct z_page) z_pages;
int z_pages_list(const struct zgc *z, z_pages *pages) must_check;

/* On 11 those that were freed keep their forwarding tables, and have a refcount of 0. */
int z_pages_list_with_freed(const struct zgc *z, z_pages *pages) must_check;
int z_page_read(const struct zgc *z, vaddr_t object, struct z_page *page) must_check;
/* The region's page, if it is still in the table and still the same. */
int z_page_reread(const struct zgc *z, const struct region *region, struct z_page *page) must_check;
uint64_t z_page_stamp(const struct z_page *page);

/* forwarding.c. What these read is believed only after z_state_confirm(). */
int z_forwardings_list(const struct zgc *z, unsigned generation, z_forwardings *list) must_check;
/* Returns 1 if the page has one in a relocation that has started. */
int z_forwarding_of(const struct zgc *z, const struct z_page *page, struct z_cycle cycle,
		    struct z_forwarding *forwarding) must_check;
/* Clears the bits of the objects that were copied elsewhere. Returns how many entries it has. */
int z_forwarding_subtract(const struct zgc *z, const struct z_forwarding *forwarding,
			  uint32_t page_shift, struct object_map *map) must_check;
/*
 * Sets the bits, in a map of one bit a word, of the copies that the generation's last relocation
 * put on the page. Returns 1 if there are any.
 */
int z_copies_add(struct zgc *z, unsigned generation, const struct z_state *state,
		 enum urgency urgency, vaddr_t start, struct object_map *map) must_check;
void z_copies_free(struct z_copies *copies);

/* livemaps.c */
int z_live_map_copy(const struct zgc *z, const struct z_page *page,
		    struct object_map *map) must_check;
/* The same, unless a linear walk finds just those objects. */
int z_live_map_use(const struct zgc *z, const struct z_page *page,
		   struct object_map *map) must_check;
/* Takes the saved map of that marking; or asks for one of the next, and returns -E_DEFERRED. */
int z_live_map_claim(struct zgc *z, const struct z_page *page, uint32_t marking,
		     struct object_map *map) must_check;
void z_live_maps_save(struct gc *gc);
void z_live_maps_free(struct z_saved_maps *saved);

/* liveness.c */
int z_objects(struct gc *gc, const struct region *region, enum urgency urgency,
	      struct object_map *map);

/* resolve.c */
void z_resolve_from(struct zgc *z, const struct z_state *state, bool unfinished);
int z_resolve(struct gc *gc, uint64_t word, vaddr_t found[2]);
void z_tables_free(struct z_tables *tables);

/* stacks.c */
void z_stack_colours(struct gc *gc, const address_list *threads, struct stack_colours *found);

/* probes.c */
void z_probes(struct gc *gc, bool recording, struct probe_set *set);

/* follow.c */
int z_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	     struct error *err);
