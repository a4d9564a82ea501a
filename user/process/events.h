/* A live recording of a collector's phases and pages. */
#pragma once

#include "heap/jvm.h"
#include "hotspot/allocation.h"
#include "model/event.h"

typedef void event_handler(const struct event *event, void *context);

/* The caller fills in the first three. It must not move once it is started. */
struct events {
	struct gc *gc;
	event_handler *handle;
	void *context;
	struct allocation_meter allocation;
};

/* Attaches every probe of the collector. Events queue up from here on. */
int events_start(struct events *events, enum clock_source clock, struct error *err) must_check;

/*
 * Hands over the queued events, after waiting up to timeout_ms for one. A signal ends the wait.
 * Returns false once the JVM has exited and its last events are delivered.
 */
bool events_poll(struct events *events, int timeout_ms);

/* The name of the clock that gives them. */
const char *events_clock(const struct events *events);

/* Whether that clock sees every pause. */
bool events_have_all_pauses(const struct events *events);

/* Events that did not fit in the ring buffer. */
uint64_t events_lost(const struct events *events);
