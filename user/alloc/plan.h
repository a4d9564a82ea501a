/* Tells the sampling probes where this JVM has what they read. */
#pragma once

#include "gc/gc.h"

/* Refuses, with the cause, a JVM whose allocations cannot be sampled. */
int sampling_plan_read(struct gc *gc, struct sampling_plan *plan, struct error *err) must_check;
