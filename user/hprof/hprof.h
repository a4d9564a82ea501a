/* Writes a snapshot as HPROF 1.0.2, with 8-byte ids. */
#pragma once

#include "snapshot/snapshot.h"

struct hprof_options {
	unsigned threads; /* at least 1 */
	bool gzip;
	bool own_file; /* it goes to a new file, which nothing else writes */
	const volatile sig_atomic_t *interrupted; /* may be NULL */
	progress_handler *progress; /* may be NULL */
};

struct hprof_totals {
	uint64_t objects, classes, roots, bytes_written;
	uint64_t unresolved; /* references that were written as null */
	uint64_t cut_arrays; /* too long for the format */
	int write_errno;
};

/* About how large the uncompressed file for these objects is. */
uint64_t hprof_file_bytes(uint64_t objects, uint64_t bytes);

/* The most memory that writing takes, beside the snapshot's. */
uint64_t hprof_memory_bytes(unsigned threads);

/*
 * Gives the spool back as it goes, so a snapshot can be written only once. Fails with -EINTR, with
 * -ENOMEM, with -EPIPE and write_errno set, or with -EIO and the spool's error set. What was
 * written then ends in the middle of a record.
 */
int hprof_write(struct snapshot *snapshot, const struct hprof_options *options, int fd,
		struct hprof_totals *totals) must_check;
