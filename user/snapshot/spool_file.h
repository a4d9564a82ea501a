/* Finds a place for the spool, and words what goes wrong with it. */
#pragma once

#include "base/error.h"

struct spool_file {
	int fd; /* the caller closes it */
	const char *directory;
};

/*
 * Makes a file with no name in the directory `named`. If that is NULL, it goes in the first that is
 * writable and no tmpfs of `preferred`, which may be NULL too, /var/tmp and /tmp. Both are
 * borrowed.
 */
int spool_file_open(struct spool_file *file, const char *named, const char *preferred,
		    struct error *err) must_check;

int spool_file_check_room(const struct spool_file *file, uint64_t bytes,
			  struct error *err) must_check;

/* `code` is an errno. Returns it negated. */
int spool_file_failed(const struct spool_file *file, int code, struct error *err);
