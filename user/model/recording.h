/* What comes before and after the events of a recording. */
#pragma once

#include "model/event.h"
#include "model/jvm_info.h"

struct recording_header {
	uint64_t time_ns; /* CLOCK_MONOTONIC; no event is earlier */
	uint64_t wall_time_ns; /* the same moment, since 1970 */
	struct jvm_info jvm;
	const char *clock; /* "uprobe" or "usdt" */
	bool has_all_pauses; /* the clock sees those within a concurrent cycle, if there are any */
	bool shows_pages; /* and phases, in text. It is not saved. */
};

struct recording_summary {
	uint64_t time_ns;
	uint64_t events, events_lost; /* the latter is UNKNOWN if a saved recording was cut short */
	bool jvm_exited;
};

/* "gc_begin" */
const char *event_kind_name(enum event_kind kind);
bool event_kind_named(const char *name, enum event_kind *kind);

static inline bool event_is_page(const struct event *event)
{
	return event->kind == EVENT_PAGE_RELOCATE || event->kind == EVENT_PAGE_FREE;
}

static inline bool event_is_collection(const struct event *event)
{
	return event->kind == EVENT_GC_BEGIN || event->kind == EVENT_GC_END;
}
