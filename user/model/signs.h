/* What the cheap readings say is growing. They cannot name it, but they can call for a trace. */
#pragma once

#include "model/trend.h"

struct signs {
	struct growth heap, resident, threads;
	bool has_leapt; /* the last of a few traces reached much more than the first */
};

struct signs history_signs(const struct history *history);

static inline bool signs_any(const struct signs *signs)
{
	return signs->heap.per_hour || signs->resident.per_hour || signs->threads.per_hour ||
	       signs->has_leapt;
}
