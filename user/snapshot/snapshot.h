/* A heap dump: copied to a spool while the JVM runs, and then written as HPROF without it. */
#pragma once

#include "heap/jvm.h"
#include "heap/limits.h"
#include "model/capture.h"

struct dump_options {
	struct scan_limits limits;
	int spool; /* an empty file */
	bool redact, gzip;
	bool own_file; /* the dump goes to a new file, which nothing else writes */
	/* Asked once, before anything is copied, with an estimate of each size. */
	int (*has_room)(void *context, uint64_t spool_bytes, uint64_t dump_bytes,
			struct error *err);
	void *context;
	void (*progress)(const char *doing, uint64_t done_bytes, uint64_t total_bytes);
};

struct dump_totals {
	uint64_t objects, classes, roots, bytes_written;
	uint64_t unresolved; /* references that were written as null */
	uint64_t cut_arrays; /* too long for the format */
	int write_errno;
};

struct dump;

/*
 * Fills a zeroed capture as census_take() does; its quality is the dump's. On failure too, *out is
 * for dump_free(). -EIO with dump_spool_errno() set leaves err alone.
 */
int dump_take(struct jvm *jvm, const struct dump_options *options, struct dump **out,
	      struct capture *capture, struct error *err) must_check;

/*
 * Needs the JVM no more. Fails with -EINTR, with -EPIPE and write_errno set, or as above; what was
 * written then ends in the middle of a record.
 */
int dump_write(struct dump *dump, int fd, struct dump_totals *totals) must_check;

/* Why the spool could not be written or read, or 0. */
int dump_spool_errno(const struct dump *dump);

void dump_free(struct dump *dump);
