#include "snapshot/spool.h"

#include <fcntl.h>

static off_t offset_of(const struct chunk *chunk)
{
	return (off_t)(chunk->extent * CHUNK_BYTES);
}

void spool_init(struct spool *spool, int fd)
{
	*spool = (struct spool){ fd, PTHREAD_MUTEX_INITIALIZER };
	/* Reading ahead would fill the page cache with the holes of the file. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
}

void spool_free(struct spool *spool)
{
	vec_free(&spool->free_extents);
}

uint32_t spool_claim(struct spool *spool)
{
	uint32_t extent;

	pthread_mutex_lock(&spool->lock);
	extent = spool->free_extents.len ? spool->free_extents.items[--spool->free_extents.len] :
					   spool->extent_count++;
	pthread_mutex_unlock(&spool->lock);
	return extent;
}

void spool_unclaim(struct spool *spool, uint32_t extent)
{
	pthread_mutex_lock(&spool->lock);
	vec_push(&spool->free_extents, extent);
	pthread_mutex_unlock(&spool->lock);
}

static int by_extent(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void spool_release(struct spool *spool, const struct chunk *const *chunks, size_t count)
{
	autovec VEC(uint32_t) extents = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&extents, chunks[i]->extent);
	vec_sort(&extents, by_extent);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && extents.items[end] == extents.items[end - 1] + 1)
			end++;
		fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)(extents.items[first] * CHUNK_BYTES),
			  (off_t)((end - first) * CHUNK_BYTES));
	}
}

static int failed(struct spool *spool, ssize_t result)
{
	spool->error = result < 0 ? errno : EIO;
	return -EIO;
}

int spool_write(struct spool *spool, const struct chunk *chunk, const void *bytes)
{
	for (ssize_t done = 0, len = (ssize_t)chunk_spooled_bytes(chunk), more; done < len;
	     done += more) {
		more = pwrite(spool->fd, (const char *)bytes + done, len - done,
			      offset_of(chunk) + done);
		if (more <= 0)
			return failed(spool, more);
	}
	return 0;
}

int spool_read(struct spool *spool, const struct chunk *chunk, size_t from, size_t to,
	       uint8_t *bytes)
{
	ssize_t got = pread(spool->fd, bytes + from, to - from, offset_of(chunk) + (off_t)from);

	return got == (ssize_t)(to - from) ? 0 : failed(spool, got);
}
