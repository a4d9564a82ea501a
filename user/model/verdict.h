/* How a JVM is doing, in one word, and what that rests on. */
#pragma once

#include "model/suspects.h"

/* The most urgent first. */
enum health {
	HEALTH_NEARLY_FULL,
	HEALTH_LEAKING,
	HEALTH_UNREADABLE,
	HEALTH_TOO_EARLY,
	HEALTH_HEALTHY,
	HEALTH_ENDED,
	NR_HEALTHS
};

/* As in JSON and metrics, and for a person. */
extern const char *const health_keys[NR_HEALTHS], *const health_names[NR_HEALTHS];

struct verdict {
	enum health health;
	enum track_id track; /* by which the heap was judged */
	size_t evidence; /* its readings that count */
	uint64_t time_ns; /* of the last of them, or 0 */
	bool covers_owners;
	bool covers_process; /* there were enough readings of malloc and the resident memory too */
	const struct failures *failures; /* if captures keep failing, or NULL */
	struct suspects suspects;
};

/* It lasts until the history changes. */
struct verdict history_judge(const struct history *history);

/* Whether it can tell if there is a leak. */
static inline bool verdict_is_reached(const struct verdict *verdict)
{
	return verdict->suspects.count || verdict->evidence >= TREND_MIN_READINGS;
}

/* Whether it ended in a way that nobody asked for. */
bool ending_is_bad(const struct ending *ending);
