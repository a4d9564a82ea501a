/*
 * What the following of sampled objects shares across the BPF boundary. Include it after the
 * kernel's fixed-width types. docs/alloc.md gives the method.
 */
#pragma once

#define LULL_MAX_FOLLOWED 2048
#define LULL_MAX_PASSES 16
#define LULL_SUMMARY_REGION_WORDS 65536
#define LULL_SUMMARY_REGION_BYTES 40
#define LULL_SUMMARY_BLOCK_WORDS 128

/* In place of an address. */
enum { FOLLOWED_FREE, FOLLOWED_DEAD, FOLLOWED_LOST };

/* The probe that samples an object fills a slot, the passes update it, and user space frees it. */
struct lull_followed {
	__u64 address;
	__u64 klass;
	__u32 placed_in; /* how many markings had begun when it came to this address */
	__u32 survived; /* collections that found it alive */
	__u32 outlasted; /* young collections that have left it, being large, in its regions */
	__u8 is_moving; /* the generation + 1 of a collection that is about to move it, or 0 */
	__u8 is_large;
};

/* Mapped into user space. */
struct lull_following {
	__u64 is_on; /* set by user space */
	__u64 markings, collections;
	__u64 collected_ns; /* when the last of those looked at the objects */
	__u64 pass_ns; /* of all passes */
	__u64 long_pass_ns, long_pass_looks; /* of those that looked at many objects */
	__u64 pause_ns, longest_pause_ns; /* what the passes have added to the last, and to any */
	__u64 was_young; /* the last pass was that of a young collection */
	struct lull_followed slots[LULL_MAX_FOLLOWED];
};

/* What a pass learns of each object. */
enum lull_pass_kind {
	PASS_MARKING_BEGINS, /* nothing */
	PASS_EVACUATED, /* where a young collection has copied it, or that it is dead */
	PASS_MARKED_IN_HEADER,
	PASS_MARKED_IN_BITMAP,
	PASS_MARKED_IN_PAGE,
	PASS_FORWARDED_IN_HEADER,
	PASS_FORWARDED_IN_SUMMARY,
	PASS_FORWARDED_IN_TABLE,
	PASS_PAUSE_ENDS, /* whether a large one still has its regions */
};

enum lull_pass_flag {
	PASS_THEN_MOVES = 1 << 0, /* a later pass tells where those that are alive go */
	PASS_ONLY_OLDER = 1 << 1, /* objects placed since the marking began have no marks */
	PASS_ANY_OBJECT = 1 << 2, /* objects may have moved without a pass that announced it */
	PASS_ENCODED = 1 << 3, /* the header has an offset in place of the new address */
	PASS_SAME_PAUSE = 1 << 4, /* as the pass before */
	PASS_CONCURRENT = 1 << 5,
};

/* One probed function, and what is done there. The probe's cookie is its index. */
struct lull_pass {
	/* Unless they are 0, it runs only for a `this` with that vtable, or in that range. */
	__u64 vtable, this_start, this_end;
	__u8 kind; /* enum lull_pass_kind */
	__u8 flags; /* enum lull_pass_flag */
	__u8 generation; /* for pages; or for a bitmap, the affiliation of its regions, if not 0 */
};

/* Addresses and offsets in the target. A part that the collector lacks is all zeroes. */
struct lull_follow_layout {
	__u64 address_mask, address_base; /* as in struct gc */
	__u64 key_offset, key_mask, key_shift, klass_base, klass_shift; /* as in object_layout */
	__u64 heap_start, region_shift;
	__u64 self_forwarded; /* a bit of the header */
	__u64 encoded_base, encoded_mask;

	/* What a young collection evacuates: a range, or the regions of some types in a table. */
	struct {
		__u64 start, end;
		__u64 types, type_stride;
		__s64 least_type;
		__u64 failed_are_unmarked; /* a marking may skip regions that could not be emptied
					    */
	} young;

	struct {
		__u64 least_bytes, regions, tag, starts_tag;
	} large;

	struct {
		__u64 start, end, shift;
		__u64 alive; /* which of the bits from an object's own say so */
		/* The first is in use, unless the word at `finished` equals `first_object`. */
		__u64 bits[2], finished, first_object;
		__u64 tops, affiliations; /* by region. What lies above its top is alive. */
	} bitmap;

	struct {
		__u64 regions, blocks, end_bits;
	} summary;

	struct {
		__u64 table, type, start, seqnum, generation, live_map;
		__u64 shifts[3]; /* of the alignment, by type */
		__u64 seqnums[2], forwardings[2];
		__u64 own_entries; /* a page holds its forwarding table, at this offset */
		__u64 entry_count, entries; /* in a forwarding */
	} pages;
};
