/* The cheap looks at a running JVM between captures, and the triggers that they fire. */
#pragma once

#include "watch/watched_jvm.h"

/* Takes those that are due. Returns whether this is a quiet point just after a collection. */
bool readings_take(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns);

/* When they are next due. */
uint64_t readings_due_ns(const struct watched_jvm *watched);
