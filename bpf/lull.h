/* What crosses the BPF boundary. Include it after the kernel's fixed-width types. */
#pragma once

#define LULL_MAX_SITES 32
#define LULL_FREE_SLOTS 16384

/* Each changes before the thing that it stands for starts to move. */
enum lull_epoch { EPOCH_NONE, EPOCH_YOUNG, EPOCH_OLD, EPOCH_METADATA, NR_EPOCHS };

/* Mapped into user space. Whatever correctness rests on is here, since the ring can overflow. */
struct lull_state {
	__u64 epochs[NR_EPOCHS];
	__u64 events_lost;
	__u64 last_record_ns;
	__u32 pause_open;
	__u32 marking_seq; /* odd while a full collection marks */
	/* How often each region was emptied, by index modulo the length: a clash costs a re-read.
	 */
	__u32 frees[LULL_FREE_SLOTS];
};

enum lull_record_kind {
	RECORD_NONE,
	RECORD_GC_BEGIN,
	RECORD_GC_END,
	RECORD_MARK_START,
	RECORD_MARK_END,
	RECORD_RELOCATE_START,
	RECORD_RELOCATE_END,
	RECORD_PAGE_RELOCATE,
	RECORD_PAGE_FREE,
	/* Only `lull watch` asks for these. */
	RECORD_OUT_OF_MEMORY,
	RECORD_EXIT,
	RECORD_UNREAD_NAME, /* `start` is the address of a phase's name, which is not in memory */
};

/* What a probed function's argument is. */
enum lull_subject {
	SUBJECT_NONE,
	SUBJECT_MANAGER, /* a memory manager; at its end the cause is the sixth argument */
	SUBJECT_MANAGER_NAME, /* at a tracepoint that is passed once for each of its pools */
	SUBJECT_PAUSE, /* none: a pause that no manager brackets, ended by the safepoint's end */
	SUBJECT_GENERATION, /* a generation, or a member of one */
	SUBJECT_PHASE_NAME, /* a C string */
	/* From here on, for pages.bpf.c. */
	SUBJECT_REGION,
	SUBJECT_PAGE,
	SUBJECT_PAGE_ARRAY,
	SUBJECT_FORWARDING,
};

/* One probed function. The probe's cookie is its index. */
struct lull_site {
	__u8 record; /* enum lull_record_kind */
	__u8 subject; /* enum lull_subject */
	__u8 argument; /* which one is the subject, from 0; at a tracepoint, which register */
	__u8 epoch; /* enum lull_epoch */
	__u8 generation; /* unless the subject tells */
	__u8 indirect; /* the subject is in memory, at that register plus the displacement */
	__s16 displacement;
};

/* Addresses and offsets in the target. An address of 0, or an offset of LULL_ABSENT, is not there.
 */
#define LULL_ABSENT (~0ULL)

struct lull_layout {
	__u64 heap_base, granule_shift;
	struct {
		__u64 object, seqnum, forwardings;
	} generations[2];
	__u64 last_quiet_phase; /* a digit: see gc/full_marking.h */
	/* Regions. */
	__u64 region_bottom, region_tag;
	/* Pages, which hold offsets from heap_base. */
	__u64 page_start, page_extent, extent_is_size, page_seqnum, page_generation, page_refcount;
	__u64 page_live_map;
	__u64 forwarding_page, forwarding_refcount;
};

enum lull_known {
	KNOWN_SEQNUM = 1 << 0,
	KNOWN_REFCOUNT = 1 << 1,
	KNOWN_LIVE_BYTES = 1 << 2,
	KNOWN_CAUSE = 1 << 3,
	KNOWN_RANGE = 1 << 4,
	KNOWN_UNTIMED = 1 << 5, /* the manager is told not to count it as time spent collecting */
};

struct lull_record {
	__u64 time_ns;
	__u64 manager;
	__u64 start, size, live_bytes;
	__u32 seqnum;
	__s32 refcount;
	__u32 cause;
	__u8 kind; /* enum lull_record_kind */
	__u8 generation;
	__u16 known; /* enum lull_known */
};

_Static_assert(sizeof(struct lull_site) == 8, "lull_site crosses the BPF boundary");
_Static_assert(sizeof(struct lull_record) == 56, "lull_record crosses the BPF boundary");
