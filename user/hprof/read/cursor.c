#include "hprof/read/cursor.h"

const uint8_t *cursor_fill(struct cursor *c, uint64_t at, size_t len)
{
	size_t wanted = MIN(MAX(len, c->read_bytes), c->file_bytes - MIN(at, c->file_bytes));

	if (c->cap < wanted + sizeof(uint64_t)) {
		free(c->buffer);
		c->cap = wanted + sizeof(uint64_t);
		c->buffer = xcalloc(c->cap, 1);
	}
	c->start = at;
	for (c->len = 0; c->len < wanted;) {
		ssize_t got =
			pread(c->fd, c->buffer + c->len, wanted - c->len, (off_t)(at + c->len));

		if (got < 0)
			c->error = c->error ?: -errno;
		if (got <= 0)
			break;
		c->len += got;
	}
	if (len <= c->len)
		return c->buffer;
	c->error = c->error ?: -ENODATA;
	return NULL;
}
