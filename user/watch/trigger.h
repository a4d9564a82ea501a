/* When a heap or a cgroup that is filling up calls for a capture at once. */
#pragma once

#include "base/base.h"

/* In rising order of urgency. */
enum trigger_kind {
	TRIGGER_NONE,
	TRIGGER_FILLING,
	TRIGGER_HEAP,
	TRIGGER_CGROUP,
	TRIGGER_ERROR,
	TRIGGER_END,
	NR_TRIGGER_KINDS
};

extern const char *const trigger_names[NR_TRIGGER_KINDS], *const trigger_reasons[NR_TRIGGER_KINDS];

static inline bool trigger_is_of_full_heap(enum trigger_kind kind)
{
	return kind == TRIGGER_FILLING || kind == TRIGGER_HEAP || kind == TRIGGER_END;
}

/* All zeroes is one that has never fired. */
struct trigger {
	double level; /* at which it last fired */
	unsigned burst;
	uint64_t fired_ns, count;
};

/*
 * Levels are shares of the limit. It fires at the threshold, and up to three more times, each when
 * half of the remaining room is gone. It starts over after ten minutes, if `has_savings`.
 */
bool trigger_fires(struct trigger *trigger, double level, double threshold, bool has_savings,
		   uint64_t now_ns);
