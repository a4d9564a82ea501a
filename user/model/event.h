/* One entry in a recording of a collector's work. */
#pragma once

#include "base/base.h"

enum event_kind {
	EVENT_GC_BEGIN,
	EVENT_GC_END,
	EVENT_MARK_START,
	EVENT_MARK_END,
	EVENT_RELOCATE_START,
	EVENT_RELOCATE_END,
	EVENT_PAGE_RELOCATE,
	EVENT_PAGE_FREE,
};

/* Strings are borrowed until the next event, and may come from the target. */
struct event {
	enum event_kind kind;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	const char *name; /* gc_begin, gc_end: the JVM's name for the collection; else NULL */
	const char *cause; /* gc_end; NULL where the JVM gives none */
	const char *generation; /* phases: "young", "old" or "heap"; else NULL */
	uint64_t seqnum; /* phases: the generation's; pages: the page's; or UNKNOWN */
	/* Pages and regions; UNKNOWN in other events. */
	vaddr_t start;
	uint64_t size, live_bytes;
	bool has_refcount;
	int64_t refcount;
	/* gc_end: the heap as it was a moment later. */
	bool has_heap;
	uint64_t heap_used, heap_capacity;
	/* gc_end: since the last that has these, or since the start. Either may be UNKNOWN. */
	bool has_allocation;
	uint64_t allocated_bytes, allocation_rate; /* the second is bytes a second */
};
