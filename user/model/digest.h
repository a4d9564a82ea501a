/* What a history keeps of one capture. It has no pointers, so it can pass between processes. */
#pragma once

#include "model/capture.h"

#define DIGEST_MAX_ITEMS 170
#define DIGEST_MAX_OWNERS 40
#define OWNER_DETAIL_CLASSES 3

enum series_kind {
	SERIES_HEAP,
	SERIES_CLASS,
	SERIES_PATH, /* only in the histories of lull 0.1 */
	SERIES_LOADER, /* the metaspace of the loaders of one class */
	SERIES_DIRECT,
	SERIES_OWNER,
	SERIES_NATIVE, /* an owner that is mostly outside the heap, or such memory with no owner */
	SERIES_THREADS, /* the stacks of a group */
	SERIES_MALLOC,
	SERIES_RESIDENT,
	NR_SERIES_KINDS
};

static inline bool series_is_class(enum series_kind kind)
{
	return kind == SERIES_CLASS;
}

static inline bool series_is_owner(enum series_kind kind)
{
	return kind == SERIES_OWNER || kind == SERIES_NATIVE || kind == SERIES_THREADS;
}

/*
 * Censuses and samples count garbage and traces do not, so they are never compared. Gauges take no
 * capture: they are the heap after a collection, the resident memory and the number of threads.
 */
enum track_id { TRACK_PRESENT, TRACK_REACHABLE, TRACK_GAUGES, NR_TRACKS };

#define NR_CAPTURE_TRACKS TRACK_GAUGES

extern const char *const series_kind_names[NR_SERIES_KINDS], *const track_names[NR_TRACKS];

struct point {
	uint64_t time_ns; /* since 1970 */
	uint64_t old_cycle; /* changes whenever garbage was taken out of the old generation */
};

/* Each text is printable, and "" if there is none. */
struct owner_detail {
	char entry_class[120];
	char loader[120]; /* the class of the class loaders that it keeps */
	char path[240];
	char made_at[400]; /* frames, innermost first */
	uint64_t heap_bytes;
	struct owner_class {
		char name[120];
		uint64_t bytes;
	} classes[OWNER_DETAIL_CLASSES]; /* largest first */
};

struct digest {
	enum track_id track;
	struct point point;
	uint64_t max_heap;
	struct capture_memory memory;
	size_t count;
	/* Within a kind, largest first. Names are printable, and no two of a kind are the same. */
	struct digest_item {
		enum series_kind kind;
		uint64_t bytes, instances; /* the second of an owner: its entries */
		char name[400];
		size_t detail; /* index + 1, or 0 */
	} items[DIGEST_MAX_ITEMS];
	struct owner_detail details[DIGEST_MAX_OWNERS];
};

void digest_of(const struct capture *capture, uint64_t old_cycle, struct digest *digest);
