/*
 * What the files of the trace share. docs/live.md gives the method and the reasons for it.
 *
 * Every copy from the heap is checked against the collector's move_seq before it is used. A
 * function that finds that objects have moved returns -EBUSY, and leaves its work so that it can go
 * on after blocks_sync().
 */
#pragma once

#include "heap/class_cache.h"
#include "heap/object_starts.h"
#include "heap/scan.h"
#include "model/capture.h"
#include "trace/paths.h"

#define BLOCK_SHIFT 16
#define BLOCK_BYTES (1ULL << BLOCK_SHIFT)
#define PLACE_BITS (BLOCK_SHIFT - 3)
#define BLOCK_WORDS (1U << PLACE_BITS)

_Static_assert(PLACE_BITS + NODE_BITS == 32, "an entry of a queue has 32 bits");

/* What a site has in a block. */
struct booking {
	uint32_t site;
	uint16_t place; /* of its one object, in words; or MANY */
	int16_t instances;
	int64_t bytes;
};

#define MANY UINT16_MAX

/* What a site's objects in a block have outside the heap. */
struct buffer_booking {
	uint32_t site;
	enum buffer_kind kind;
	uint64_t bytes;
};

/* Part of a region in which an object was reached. It is dropped when its region moves. */
struct block {
	uint32_t *queue; /* marked, and yet to be visited: node << PLACE_BITS | place */
	uint32_t queued, queue_cap;
	bool young; /* all young blocks are dropped together */
	/*
	 * 1 if young; 2 if old and humongous, and so freed at any time. Slots into these are kept.
	 */
	uint8_t watched;
	bool needs_rescan; /* it points into old blocks that were dropped */
	uint8_t generation;
	uint32_t number; /* its address >> BLOCK_SHIFT */
	uint32_t born, slots_since; /* epochs: older anchors and slots in it are void */
	uint32_t merged; /* how many bookings were left by the last merge */
	uint64_t points_to[2]; /* which old blocks, roughly; see block_note_target() */
	VEC(struct booking) bookings;
	VEC(struct buffer_booking) buffers;
	uint64_t marks[BLOCK_WORDS / 64];
};

struct target {
	vaddr_t address;
	uint32_t node;
};

typedef VEC(struct target) targets;

/* The elements of a large array that are yet to be followed. */
struct long_array {
	vaddr_t array, at, end;
	uint32_t node;
	uint64_t filled;
};

/* Work that is known. There is one for old objects, and one for young. */
struct frontier {
	targets thin; /* the first few objects of each node, taken level by level */
	VEC(struct long_array) arrays;
	uint64_t *pending; /* a bit for each block that has a queue or needs a rescan */
	size_t pending_count, sweep_at;
};

enum slot_flags {
	SLOT_NARROW = 1 << 0,
	SLOT_GUESS = 1 << 1, /* it may hold anything */
	SLOT_ON_STACK = 1 << 2, /* of a thread, and listed again in each epoch */
	SLOT_SEEDED = 1 << 3, /* followed in its epoch */
	SLOT_SETTLED = 1 << 4, /* last seen to hold nothing young */
	SLOT_HUMONGOUS = 1 << 5, /* settled, until such an object is freed */
};

/* A place that is to be read, or read again, for a reference to follow. */
struct slot {
	vaddr_t address; /* 0 once it is of no more use */
	uint32_t
		holder; /* the number of the block in which its object starts; 0 outside the heap */
	uint32_t node, epoch;
	uint8_t flags;
};

/* One of the first fields through which a node was entered. */
struct anchor {
	struct slot slot;
	vaddr_t target;
	uint32_t target_epoch;
	bool due;
};

struct tier_work {
	VEC(struct slot) slots;
	VEC(struct anchor) anchors;
	size_t next_slot, next_anchor, committed_slots;
	bool listed;
};

/* A copy of [start, end). */
struct window {
	vaddr_t start, end;
	uint8_t *bytes;
	uint8_t *again; /* a second copy, where objects may have been born during the first */
	bool copied_twice;
	size_t cap;
};

struct tracer {
	struct scan_ctx *scan;
	struct gc *gc;
	struct object_layout layout;
	struct heap heap;
	struct object_starts starts;
	struct class_cache cache;
	struct paths paths;

	struct heap_listing listing;
	uint32_t epoch; /* counts the times that blocks were dropped, from 1 */
	struct block **blocks; /* by number, from first_block */
	size_t first_block, block_count;
	VEC(uint32_t) young_blocks;
	struct frontier frontiers[2]; /* old, young */
	uint64_t queue_room; /* the entries that all queues have room for */
	targets strays; /* in regions that are newer than the listing */

	struct tier_work tiers[NR_TIERS];
	enum tier tier; /* the last that has begun in this epoch */
	struct map lasting_classes; /* Klass -> 1 if it is never unloaded */
	struct map linked; /* what has its slots outside the heap listed */
	struct map threads; /* JavaThread -> its root */
	struct map anchored; /* an anchor's slot and node -> what it last marked, and the epoch */
	VEC(struct slot) replaced; /* the addresses are of objects that have lost their holder */
	struct map filled; /* a large array -> how many of its elements were not null */

	struct window window, lone_window, slot_window; /* for a block, one object, and slots */
	const struct region *region; /* the last that was looked up, or NULL */
	VEC(uint32_t) touched_sites;
	/*
	 * References out of the block that is being drained, held back so that their waits overlap.
	 */
	struct outgoing {
		vaddr_t slot, target;
		uint32_t node;
	} outbox[64];
	size_t outgoing;

	struct {
		unsigned tries, waits;
		uint64_t visited_before;
		bool met_unlinked, met_stray;
	} chase; /* of the anchor that is being checked */

	bool committing; /* young objects are counted for good, a batch of slots at a time */
	bool rescanning, guessed_paths;
	bool buffers_unknown; /* this JDK frees them in another way */
	uint64_t marked; /* but for those of visit_routinely() */
	uint64_t visited, unreadable, bytes_read, repairs;
	bool met_shapeless; /* an object of a class whose fields cannot be read */
};

static inline size_t reference_bytes(const struct tracer *t)
{
	return object_reference_bytes(&t->layout);
}

static inline struct block *block_numbered(const struct tracer *t, uint64_t number)
{
	return number - t->first_block < t->block_count ? t->blocks[number - t->first_block] : NULL;
}

static inline uint32_t place_of(vaddr_t address)
{
	return address / 8 % BLOCK_WORDS;
}

static inline bool is_marked(const struct tracer *t, vaddr_t address)
{
	const struct block *block = block_numbered(t, address >> BLOCK_SHIFT);

	return block && block->marks[place_of(address) / 64] >> place_of(address) % 64 & 1;
}

/* One bit stands for every 128th stretch of 2 MB. */
static inline void block_note_target(uint64_t points_to[2], vaddr_t target)
{
	points_to[target >> 27 & 1] |= 1ULL << (target >> 21 & 63);
}

/* window.c */
/* Makes the window hold [start, end). */
int window_fill(struct tracer *t, struct window *window, vaddr_t start, vaddr_t end,
		bool twice) must_check;
/* What a slot holds, as up to two addresses. Returns how many. */
int tracer_decode(struct tracer *t, uint64_t word, uint8_t flags, vaddr_t found[2]) must_check;
int tracer_read_slot(struct tracer *t, const struct slot *slot, vaddr_t found[2]) must_check;
/*
 * The class and size of the object with that head. NULL for a filler; if it is none, 0 bytes too.
 */
const struct klass *tracer_class(struct tracer *t, const uint8_t *head, uint64_t *bytes);

/* blocks.c */
const struct region *tracer_region(struct tracer *t, vaddr_t address);
/* Makes it if need be. NULL if the address is in no region of the listing. */
struct block *blocks_add(struct tracer *t, vaddr_t address);
void blocks_set_pending(struct tracer *t, const struct block *block, bool pending);
struct block *blocks_next_pending(struct tracer *t, struct frontier *frontier);
void blocks_book(struct tracer *t, struct block *block, struct booking booking);
/* Takes a new listing, and drops what has moved since the last. Returns 1 if that was anything. */
int blocks_sync(struct tracer *t, struct error *err) must_check;
void blocks_drop_young(struct tracer *t);
void blocks_commit_young(struct tracer *t);
void blocks_free(struct tracer *t);

/* follow.c */
/* Marks the object and queues it, unless it is marked. Returns its block, or NULL for a stray. */
struct block *tracer_push(struct tracer *t, vaddr_t address, uint32_t node);

/* drain.c */
/* Does some of the frontier's work. Returns 0 if there is none. */
int visit_some(struct tracer *t, struct frontier *frontier) must_check;

/* rescan.c */
int block_rescan(struct tracer *t, struct block *block) must_check;

/* buffers.c */
/* For a buffer or a Cleaner. It books nothing if it fails. */
int buffers_book(struct tracer *t, struct block *block, uint32_t site, vaddr_t address,
		 const uint8_t *copy) must_check;
void buffers_drop(struct tracer *t, struct block *block);
void buffers_describe(const struct tracer *t, struct capture *capture);

/* slots.c */
void slots_add(struct tracer *t, struct slot slot);
/* Adds those words of a copy of a stack that may be references. */
int slots_add_guesses(struct tracer *t, const struct window *stack, struct slot like) must_check;
bool slot_is_void(const struct tracer *t, const struct slot *slot, bool as_anchor);
/* Follows the tier's next slots, up to `most`. Returns 0 if there are none. */
int slots_seed(struct tracer *t, struct tier_work *work, size_t most) must_check;
/* After blocks were dropped: all that may have led into them is to be read again. */
void slots_rewind(struct tracer *t, enum slot_flags unsettled);
/* Notes what the slot leads to, and tells whether it is still of use. */
bool slot_leads_to(struct tracer *t, struct slot *slot, vaddr_t target);

/* anchors.c */
#define ANCHORS_PER_NODE 16
void anchors_add(struct tracer *t, struct slot slot, vaddr_t target);
/* Call it when a slot that is read again leads to a new object. */
void anchors_note_replacement(struct tracer *t, const struct slot *slot, vaddr_t target);
/* Looks at the tier's anchors until one gives work. Returns 0 if none does. */
int anchors_check(struct tracer *t, struct tier_work *work) must_check;
void anchors_rewind(struct tracer *t);

/* seeds.c */
/* Adds the slots of the tier's roots. */
int seeds_list(struct tracer *t, enum tier tier, struct error *err) must_check;
/* Adds the slots by which a class's objects hold it, and by which it holds more. */
void seeds_of_instance(struct tracer *t, const struct site *site);
void seeds_of_mirror(struct tracer *t, vaddr_t klass, uint32_t node);
