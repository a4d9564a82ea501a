/* The file that holds the chunks, one in each extent. Safe to use from several threads. */
#pragma once

#include <stdatomic.h>

#include "snapshot/chunk.h"

/* A reader gives the spool back in this few parts, since each may have to wait for the disk. */
#define SPOOL_PARTS 32

struct spool {
	int fd;
	pthread_mutex_t lock;
	VEC(uint32_t) free_extents;
	_Atomic uint32_t extent_count;
	atomic_int error; /* the errno of a read or write that gave -EIO; or 0 */
};

/* `fd` is an empty file, which the caller closes. */
void spool_init(struct spool *spool, int fd);
void spool_free(struct spool *spool);

uint32_t spool_claim(struct spool *spool);
void spool_unclaim(struct spool *spool, uint32_t extent);

int spool_write(struct spool *spool, const struct chunk *chunk, const void *bytes) must_check;

/* Fills the bytes between two offsets of the chunk, at those offsets. */
int spool_read(struct spool *spool, const struct chunk *chunk, size_t from, size_t to,
	       uint8_t *bytes) must_check;

/* Gives the disk space and the page cache of these chunks back. They cannot be read afterwards. */
void spool_release(struct spool *spool, const struct chunk *const *chunks, size_t count);
