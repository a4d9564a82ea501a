/*
 * What threads have claimed of the heap but not yet filled with objects. That memory is not
 * cleared: it holds objects from before the last collection, which no check of a header can tell
 * from real ones.
 */
#pragma once

#include "hotspot/threads.h"

struct tlab_layout {
	uint64_t tlab, start, top, end, allocated_bytes, state, is_new, in_vm, in_java;
	uint64_t prefetch_reserve, alignment_reserve, waste_limit;
	uint64_t reserve_bytes; /* kept free after a TLAB's end, for its filler */
	vaddr_t heap_lock; /* or 0 */
};

int tlab_layout_read(const struct vm *vm, struct tlab_layout *at, struct error *err) must_check;

/* By all the threads that there are. */
int tlabs_allocated_bytes(const struct vm *vm, const struct tlab_layout *at,
			  uint64_t *bytes) must_check;

/* What the threads that there are have filled or claimed since the last collection. */
int tlabs_new_bytes(const struct vm *vm, const struct tlab_layout *at, uint64_t *bytes) must_check;

enum {
	UNSURE_OF_THREAD = 1,
	UNSURE_OF_LOCK_OWNER = 2, /* it waits for a collection, or has got its memory from one */
};

/*
 * Call it after reading the tops of the regions. It waits, up to patience_ns, until each thread has
 * finished the allocation that it may have been in; all below those tops is then an object or one
 * of these holes.
 *
 * A thread in the VM can be without a core for long between getting memory and noting it, above
 * all just after a collection. For such a thread it waits longer, and takes that time from
 * *grace_ns. If even that was too short, it returns bits of the enum above.
 */
int tlabs_settle(const struct vm *vm, const struct tlab_layout *at, uint64_t patience_ns,
		 uint64_t *grace_ns, address_ranges *holes) must_check;
