/* The way from a virtual thread to the frames that it has in the heap, as offsets in objects. */
#pragma once

#include "hotspot/vm.h"

struct continuation_layout {
	uint32_t continuation; /* in a VirtualThread */
	uint32_t tail; /* in a Continuation */
	uint32_t parent, sp, bottom, frames; /* in a StackChunk */
};

/* False if the JVM has no virtual threads, or its symbols do not tell. */
bool continuation_layout_read(const struct vm *vm, struct continuation_layout *at) must_check;
