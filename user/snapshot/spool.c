/* The file that holds the chunks, one in each extent. */
#include <fcntl.h>

#include "snapshot/state.h"

static off_t offset_of(const struct chunk *chunk)
{
	return (off_t)(chunk->extent * CHUNK_BYTES);
}

uint32_t spool_claim(struct dump *dump)
{
	uint32_t extent;

	pthread_mutex_lock(&dump->lock);
	extent = dump->free_extents.len ? dump->free_extents.items[--dump->free_extents.len] :
					  dump->extent_count++;
	pthread_mutex_unlock(&dump->lock);
	return extent;
}

static int by_extent(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* The dump can then take their place, on the disk and in the page cache. */
void spool_release(struct dump *dump, const struct chunk *const *chunks, size_t count)
{
	autovec VEC(uint32_t) extents = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(&extents, chunks[i]->extent);
	vec_sort(&extents, by_extent);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && extents.items[end] == extents.items[end - 1] + 1)
			end++;
		fallocate(dump->options->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)(extents.items[first] * CHUNK_BYTES),
			  (off_t)((end - first) * CHUNK_BYTES));
	}
}

static int failed(struct dump *dump, ssize_t result)
{
	dump->spool_errno = result < 0 ? errno : EIO;
	return -EIO;
}

int spool_write(struct dump *dump, const struct chunk *chunk, const void *bytes)
{
	for (ssize_t done = 0, len = (ssize_t)chunk_spooled_bytes(chunk), more; done < len;
	     done += more) {
		more = pwrite(dump->options->spool, (const char *)bytes + done, len - done,
			      offset_of(chunk) + done);
		if (more <= 0)
			return failed(dump, more);
	}
	return 0;
}

int spool_read(struct dump *dump, const struct chunk *chunk, uint8_t *bytes)
{
	const struct object_layout *layout = &dump->types.layout;
	size_t len = chunk_spooled_bytes(chunk);
	ssize_t got = pread(dump->options->spool, bytes, len, offset_of(chunk));

	if (got != (ssize_t)len)
		return failed(dump, got);
	vec_for_each(fixup, &chunk->fixups) {
		uint64_t word = fixup->stale ? NOWHERE : fixup->target;

		if (layout->compressed_oops && word > NOWHERE)
			word = (word - layout->oop_base) >> layout->oop_shift;
		if (fixup->role == ROLE_FIELD)
			memcpy(bytes + (fixup->slot - chunk->from.at), &word,
			       layout->compressed_oops ? 4 : 8);
	}
	return 0;
}
