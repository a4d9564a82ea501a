/* The JVM's own words for a collection: its memory manager's name, and its cause. */
#pragma once

#include "gc/gc.h"

/* NULL if the JVM does not tell. Answers are kept, so that they outlast the JVM. */
const char *gc_manager_name(struct gc *gc, const struct lull_record *record);
const char *gc_cause_name(struct gc *gc, uint32_t cause);
void gc_forget_names(struct gc *gc);

/* Whether the manager of that name brackets concurrent work, and not a pause. As timeline.js. */
static inline bool gc_manager_is_cycle(const char *name)
{
	return strstr(name, " Cycles") || strstr(name, " Concurrent Sweep");
}

/* Whether this clock gives that one name to both pauses and concurrent work. */
static inline bool gc_manager_is_mixed(enum clock_source clock, const char *name)
{
	return clock == CLOCK_SOURCE_USDT && !strcmp(name, "ConcurrentMarkSweep");
}

/* A concurrent collector's pauses free nothing. */
static inline bool gc_manager_frees(const char *name)
{
	return !name || !strstr(name, " Pauses");
}
