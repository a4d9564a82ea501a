/* The JVM's own words for a collection: its memory manager's name, and its cause. */
#pragma once

#include "gc/gc.h"

#define GC_NAME_SIZE 64

/* Each returns `text`, or NULL if the JVM does not tell. */
const char *gc_manager_name(const struct gc *gc, vaddr_t manager, char text[GC_NAME_SIZE]);
const char *gc_cause_name(const struct gc *gc, uint32_t cause, char text[GC_NAME_SIZE]);
