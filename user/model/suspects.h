/* What keeps growing in a history. docs/watch.md gives the rules in words. */
#pragma once

#include "model/history.h"

#define MAX_SUSPECTS 10
#define SUSPECT_MIN_POINTS 8

struct suspect {
	const struct series *series; /* lasts until the history changes */
	uint64_t bytes, bytes_per_hour, since_ns;
	uint64_t full_in_ns; /* from the last point; UNKNOWN for what is outside the heap */
};

struct verdict {
	enum track_id track; /* the one that was judged */
	size_t evidence; /* the points that count, which must reach SUSPECT_MIN_POINTS */
	size_t count;
	struct suspect suspects[MAX_SUSPECTS]; /* fastest first */
};

struct verdict history_judge(const struct history *history);

/* "class Order grows by 1.2 GiB an hour ...". The caller frees it. */
char *suspect_describe(const struct suspect *suspect) never_null;
