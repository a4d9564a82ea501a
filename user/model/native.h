/* What objects and threads have outside the heap. */
#pragma once

#include "base/alloc.h"

enum native_kind {
	NATIVE_DIRECT,
	NATIVE_BYTE_BUFS, /* Netty's */
	NATIVE_POOL, /* what Netty's chunks have beyond those */
	NATIVE_ZLIB, /* estimated */
	NATIVE_SEGMENTS,
	NATIVE_STACKS,
	NR_NATIVE_KINDS
};

/* In JSON. */
extern const char *const native_kind_names[NR_NATIVE_KINDS];

/*
 * Memory that no field holds: Netty's spare room and its buffers that were never released, what
 * waits for a Cleaner, and the resident stacks of a group of threads.
 */
struct unowned_native {
	enum native_kind kind;
	char *threads; /* the name of their group, or NULL */
	uint64_t count; /* or UNKNOWN */
	uint64_t bytes;
	bool is_doubtful; /* it may be in use by objects that came and went during the reading */
};

typedef VEC(struct unowned_native) unowned_list;

void unowned_list_free(unowned_list *list);
