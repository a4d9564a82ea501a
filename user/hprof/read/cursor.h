/* Reads a file of big-endian numbers through a buffer. One for each thread. */
#pragma once

#include <endian.h>

#include "base/alloc.h"

/* The caller sets the first group. */
struct cursor {
	int fd;
	uint64_t file_bytes;
	unsigned id_bytes;
	size_t read_bytes; /* at a time */

	uint64_t at;
	int error; /* the first: -ENODATA beyond the file's end, or that of a read */
	uint8_t *buffer;
	uint64_t start;
	size_t len, cap;
};

const uint8_t *cursor_fill(struct cursor *c, uint64_t at, size_t len);

/* So many bytes, which last until the next call and may be loaded in whole words; or NULL. */
hot const uint8_t *cursor_view(struct cursor *c, uint64_t at, size_t len)
{
	uint64_t skipped = at - c->start;

	return likely(skipped < c->len && len <= c->len - skipped) ? c->buffer + skipped :
								     cursor_fill(c, at, len);
}

hot uint64_t load_big(const uint8_t *bytes, unsigned len)
{
	return be64toh(load_u64(bytes, 0)) >> (64 - 8 * len);
}

/* The number at c->at, which it moves past; or 0, with c->error set. */
static inline uint64_t cursor_take(struct cursor *c, unsigned len)
{
	const uint8_t *bytes = cursor_view(c, c->at, len);

	c->at += len;
	return bytes ? load_big(bytes, len) : 0;
}

static inline uint64_t cursor_take_id(struct cursor *c)
{
	return cursor_take(c, c->id_bytes);
}

/* Another one for the same file. */
static inline struct cursor cursor_like(const struct cursor *c, size_t read_bytes)
{
	return (struct cursor){ c->fd, c->file_bytes, c->id_bytes, read_bytes };
}

static inline void cursor_free(struct cursor *c)
{
	free(c->buffer);
}

#define autocursor __attribute__((cleanup(cursor_free)))
