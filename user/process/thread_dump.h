/* Every thread's state, stack and locks, with no safepoint. */
#pragma once

#include "heap/jvm.h"
#include "heap/limits.h"
#include "model/threads.h"

/* Fills a zeroed dump, which the caller frees whatever the outcome. */
int thread_dump_take(struct jvm *jvm, const struct scan_limits *limits, struct thread_dump *dump,
		     struct error *err) must_check;
