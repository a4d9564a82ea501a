/* Pairs the ends of collections and phases with their beginnings. */
#pragma once

#include "model/recording.h"

/* More than any collector has under way at once. Beginnings that never end are dropped. */
#define MAX_OPEN_SPANS 16

struct span {
	char *name; /* printable: "G1 Young Generation", "mark old"; NULL in a free slot */
	enum event_kind kind; /* that began it */
	uint64_t begin_ns;
};

/* All zeroes is none. */
struct spans {
	struct span open[MAX_OPEN_SPANS];
};

static inline bool event_begins(const struct event *event)
{
	return event->kind == EVENT_GC_BEGIN || event->kind == EVENT_MARK_START ||
	       event->kind == EVENT_RELOCATE_START;
}

/* Printable names, which the caller frees. The spans of one track never overlap. */
char *span_name(const struct event *event) never_null;
char *span_track(const struct event *event) never_null;

/*
 * Takes any event but a page's. Returns the slot of the span that it begins or ends, which keeps
 * its begin_ns, or NULL for an end whose beginning was not seen.
 */
struct span *spans_take(struct spans *spans, const struct event *event);

void spans_free(struct spans *spans);
