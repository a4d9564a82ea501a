/*
 * What each owner has in two captures. Owners are matched by their fields and never by their
 * paths, which differ even between two captures of an idle JVM.
 */
#pragma once

#include "model/diff.h"

struct owner_figures {
	uint64_t instances, bytes; /* of objects */
	uint64_t native_bytes; /* of their direct buffers */
};

struct owner_change {
	char *name; /* printable, without the serial numbers of generated classes */
	/* Where a capture names it. Either may be NULL: it can have bytes there all the same. */
	const struct capture_owner *before_owner, *after_owner;
	struct owner_figures before, after;
	bool has_changed; /* by `least_bytes` or more, in the heap or outside it */
};

/* Whose a node of a retained tree is. */
struct node_place {
	uint32_t change; /* an index into `changes`, or NO_INDEX */
	bool is_top; /* the node stands for the owner itself, and is not something within it */
};

/* It borrows from both captures. */
struct owner_diff {
	VEC(struct owner_change) changes; /* largest change first; no byte is in two */
	uint64_t least_bytes; /* a smaller change is noise */
	struct node_place *before_places, *after_places; /* one for each node */
};

/* Of an assessed diff. */
struct owner_diff owner_diff_of(const struct diff *diff);
void owner_diff_free(struct owner_diff *owners);

#define autoownerdiff __attribute__((cleanup(owner_diff_free)))

/* The later one, if there are two. */
static inline const struct capture_owner *owner_of_change(const struct owner_change *change)
{
	return change->after_owner ?: change->before_owner;
}

static inline int64_t owner_heap_growth(const struct owner_change *change)
{
	return (int64_t)(change->after.bytes - change->before.bytes);
}

static inline int64_t owner_native_growth(const struct owner_change *change)
{
	return (int64_t)(change->after.native_bytes - change->before.native_bytes);
}

/* The size of the change, whichever way it went. */
static inline uint64_t owner_movement(const struct owner_change *change)
{
	return MAX(llabs(owner_heap_growth(change)), llabs(owner_native_growth(change)));
}
