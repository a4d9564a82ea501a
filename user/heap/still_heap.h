/*
 * A heap that fills within seconds outruns a trace, but not a plain copy. This copies its bytes and
 * its roots between two collections, and lets a scan read that as it would a stopped JVM.
 */
#pragma once

#include "heap/jvm.h"
#include "heap/limits.h"

/*
 * Starts the poll clock. Until still_heap_end(), which must follow a failure too, the JVM's source
 * reads the copy. -EAGAIN if this heap cannot be copied so.
 */
int still_heap_take(struct jvm *jvm, const struct scan_limits *limits,
		    struct error *err) must_check;
void still_heap_end(struct jvm *jvm);
