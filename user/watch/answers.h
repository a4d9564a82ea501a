/*
 * The pages that are made only when someone asks: a history, a stored capture, a comparison. The
 * HTTP process passes the request on, and a child with no right but to read the store answers it.
 */
#pragma once

#include "watch/watch.h"

/* For when the HTTP process has written, and no answer is under way. False if it has ended. */
bool answers_start(struct watch *watch);

/* For when that child's descriptor is readable. Returns its CPU time. */
uint64_t answers_finish(struct watch *watch);
