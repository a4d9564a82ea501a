/* What the probes of `lull alloc` must know of a collector: see bpf/alloc/follow.h. */
#pragma once

#include "gc/gc.h"

static inline bool gc_ever_collects(const struct gc *gc)
{
	return gc->backend->follow;
}

/* Fills a zeroed plan, given any listing. */
int gc_follow_plan(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
		   struct error *err) must_check;

/* The rest is for back ends. */

void follow_plan_add(struct follow_plan *plan, const char *function, struct lull_pass pass);

/* What an object of that C++ class begins with, given "vtable for CLASS"; or 0. */
vaddr_t follow_vtable(const struct vm *vm, const char *symbol);

/*
 * Adds a pass for when a collection has processed its references. By then it knows all that is
 * alive, and the old copies are still whole. Returns false if the JVM has no tracer of that class.
 */
bool follow_plan_add_tracer(struct follow_plan *plan, const struct vm *vm, const char *symbol,
			    struct lull_pass pass);

/* Adds both passes of Serial's full collection, which other collectors borrow in old JDKs. */
bool follow_plan_add_mark_sweep(struct follow_plan *plan, const struct vm *vm);

/* For the pass that tells where a full collection puts objects. */
#define PASS_OF_COMPACTION                                     \
	((struct lull_pass){ .kind = PASS_FORWARDED_IN_HEADER, \
			     .flags = PASS_ENCODED | PASS_SAME_PAUSE })
