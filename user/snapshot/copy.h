/* The threads that copy chunks to the spool, and keep their references up to date. */
#pragma once

#include "heap/scan.h"
#include "snapshot/segments.h"

/* One pass over some segments, within one listing. */
struct copy_pass {
	struct snapshot *snapshot;
	struct scan_ctx *scan;
	struct meter *meter;
	uint64_t used_bytes; /* of the heap, for the meter */
	uint64_t reserved_bytes; /* see snapshot_options */
	spooled_list work;

	/* These begin as 0. */
	atomic_size_t next;
	atomic_int failure;
};

/*
 * Copies what is new or due, and reads stale fixups again. -EBUSY: objects moved meanwhile.
 * -EBADMSG: a segment did not parse, and is marked for the census to walk again.
 */
int copy_pass_run(struct copy_pass *pass) must_check;
