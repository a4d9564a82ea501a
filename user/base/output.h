/*
 * Where a result goes. A file is written under a temporary name with mode 0600 and then renamed,
 * which replaces a symbolic link and not what it points to. Standard output, devices, FIFOs and
 * names for an open descriptor, such as /dev/stdout, are written in place.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output {
	FILE *file; /* from output_begin() on; its errors are reported by the calls below */
	const char *name; /* the path, or "standard output" */
	char *temporary; /* the file that exists and has yet to be renamed, or NULL */
	bool in_place;
	bool unsynced; /* do not wait for the disk before the rename */
	int fd;
	struct gzFile_s *sink;
	int write_errno;
};

#define OUTPUT_INIT      \
	{                \
		.fd = -1 \
	}

/*
 * Finds out whether the path can be written, and leaves nothing on disk: a process that is killed
 * before output_begin() has nothing to clean up. NULL and "-" are standard output. A FIFO blocks
 * until it has a reader. The path is borrowed.
 */
int output_open(struct output *output, const char *path, struct error *err) must_check;

/* The output must not move from here on. */
int output_begin(struct output *output, bool gzip, struct error *err) must_check;

/* Lets readers see all that has been written, under the final name. For streams of records. */
int output_publish(struct output *output, struct error *err) must_check;

int output_finish(struct output *output, struct error *err) must_check;

/* Removes a file that was neither finished nor published. */
void output_free(struct output *output);

#define autooutput __attribute__((cleanup(output_free)))
