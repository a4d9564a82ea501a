/* The threads that copy chunks to the spool, and keep their references up to date. */
#pragma once

#include "heap/scan.h"
#include "snapshot/segments.h"

enum pass_kind {
	PASS_COPY, /* copies what is new or due, and reads stale fixups again */
	PASS_SEAL, /* the same, and seals each chunk. It needs a sink. */
	PASS_COMPARE, /* see unmoved_compare() */
	PASS_ARRAYS, /* reads the large arrays again */
	PASS_UNREAD, /* reads the chunks again that were not read since the cut */
	PASS_ALL, /* reads every chunk again: see snapshot/mend.h */
	PASS_UNSETTLED, /* only those that are hot or young, or were read just once */
	PASS_HOT, /* the same, but of those read in this listing only the hot ones */
};

/* One pass over some segments, within one listing. */
struct copy_pass {
	struct snapshot *snapshot;
	struct scan_ctx *scan;
	struct meter *meter;
	const struct heap_listing *listing;
	uint64_t reserved_bytes; /* see snapshot_options */
	enum pass_kind kind;
	spooled_list work;

	/* These begin as 0. */
	atomic_size_t next;
	atomic_int failure;
	_Atomic uint64_t changed_bytes, read_bytes; /* of whole chunks that were read again */
};

/*
 * -EBUSY: objects moved meanwhile. -EBADMSG: a segment did not parse, and is marked for the census
 * to walk again.
 */
int copy_pass_run(struct copy_pass *pass) must_check;
