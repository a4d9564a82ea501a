/* The JVM's own words for a collection: its memory manager's name, and its cause. */
#pragma once

#include "gc/gc.h"

/* NULL if the JVM does not tell. Answers are kept, so that they outlast the JVM. */
const char *gc_manager_name(struct gc *gc, vaddr_t manager);
const char *gc_cause_name(struct gc *gc, uint32_t cause);
void gc_forget_names(struct gc *gc);

/* Whether the manager of that name brackets a whole concurrent cycle, and not a pause. */
static inline bool gc_manager_is_cycle(const char *name)
{
	return strstr(name, " Cycles") || !strcmp(name, "ZGC") ||
	       !strcmp(name, "ConcurrentMarkSweep");
}
