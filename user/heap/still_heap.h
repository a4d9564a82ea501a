/*
 * A heap that fills within seconds outruns a trace, but not a plain copy. This copies its bytes and
 * its roots between two collections, and lets a scan read that as it would a stopped JVM.
 */
#pragma once

#include "heap/heap.h"
#include "heap/jvm.h"
#include "heap/scan.h"

/*
 * Starts the poll clock. Until still_heap_end(), which must follow a failure too, the JVM's source
 * reads the copy. -EAGAIN if this heap cannot be copied so.
 */
int still_heap_take(struct jvm *jvm, const struct scan_limits *limits,
		    struct error *err) must_check;
void still_heap_end(struct jvm *jvm);

/*
 * The same inside one of the next markings, in the middle of a scan that reads inside those. If it
 * succeeds, the JVM seems to stand still in that marking until still_heap_end_marking(). The heap
 * lends its layouts, and keeps its listing.
 */
int still_heap_take_marking(struct process *process, struct heap *heap, const struct scan_ctx *scan,
			    uint64_t used_bytes) must_check;
void still_heap_end_marking(struct process *process, struct gc *gc);
