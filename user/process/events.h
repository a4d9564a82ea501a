/* A live recording of a collector's phases and pages. */
#pragma once

#include "heap/jvm.h"
#include "model/event.h"

typedef void event_handler(const struct event *event, void *context);

/* Attaches every probe of the JVM's collector. Events queue up from here on. */
int events_start(struct jvm *jvm, enum clock_source clock, struct error *err) must_check;

/*
 * Hands over the queued events, after waiting up to timeout_ms for one. A signal ends the wait.
 * Returns -ESRCH once the JVM has exited and its last events are delivered.
 */
int events_poll(struct jvm *jvm, int timeout_ms, event_handler *handle, void *context);

/* The name of the clock that gives them. */
const char *events_clock(const struct jvm *jvm);

/* Events that did not fit in the ring buffer. */
uint64_t events_lost(const struct jvm *jvm);
