/* Reads one marked object, of whatever kind, and follows its references. */
#pragma once

#include "trace/follow.h"

/* One object that is being visited. */
struct object {
	struct block *block;
	vaddr_t address;
	const uint8_t *copy;
	uint64_t bytes;
	uint32_t site;
};

static inline bool window_holds(const struct window *window, vaddr_t address, uint64_t bytes)
{
	return address >= window->start && address + bytes <= window->end;
}

/*
 * Fills in all but the block and the address. *span is how much to copy if need be, and grows.
 * -EFAULT: it is no object. -ENOENT: it has died since it was marked, and is now a filler.
 */
int object_load(struct tracer *t, struct object *object, uint32_t node, uint64_t *span) must_check;
int object_scan(struct tracer *t, const struct object *object) must_check;
/* Both. Returns 1 if the object is to be counted. */
int object_visit(struct tracer *t, struct object *object, uint32_t node, uint64_t *span) must_check;

/* Follows the next part of the frontier's last array. */
int long_array_scan(struct tracer *t, struct frontier *frontier) must_check;
