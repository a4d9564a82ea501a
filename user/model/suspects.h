/* What keeps growing in a history: one suspect for each leak. docs/watch.md gives the rules. */
#pragma once

#include "model/signs.h"

#define MAX_SUSPECTS 10

/* Its series last until the history changes. */
struct suspect {
	const struct series *series;
	enum track_id track;
	uint64_t bytes, bytes_per_hour, since_ns;
	uint64_t count, count_per_hour; /* of its entries or threads, or UNKNOWN */
	uint64_t metaspace_per_hour; /* of the class loaders that it keeps */
	/* From the history's last point until the heap is full, or the cgroup; or UNKNOWN. */
	uint64_t full_in_ns, limit_in_ns;
	/* With no owner to name, the fastest class is the suspect, and these grow beside it. */
	const struct series *classes[OWNER_DETAIL_CLASSES];
};

struct suspects {
	size_t count;
	struct suspect all[MAX_SUSPECTS]; /* fastest first */
	size_t slower; /* that grow too, but so much more slowly that they are left out */
};

/* The readings of the whole heap that count in a track. */
size_t suspects_evidence(const struct history *history, enum track_id track);

/* The heap is judged by that track. */
struct suspects suspects_find(const struct history *history, enum track_id track);

static inline bool suspect_is_in_heap(const struct suspect *suspect)
{
	enum series_kind kind = suspect->series->kind;

	return kind == SERIES_OWNER || kind == SERIES_PATH || kind == SERIES_CLASS;
}
