#include "base/gzip.h"

#include <zlib.h>

#define GZIP_WINDOW_BITS (15 + 16)
#define UNIX 3

int gzip_append(byte_list *packed, const void *bytes, size_t len, const char *comment)
{
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = len };
	gz_header header = { .os = UNIX, .comment = (Bytef *)comment };
	int ret;

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	deflateSetHeader(&stream, &header);
	stream.avail_out = deflateBound(&stream, len);
	packed->cap = MAX(packed->cap, packed->len + stream.avail_out);
	packed->items = xrealloc(packed->items, packed->cap, 1);
	stream.next_out = packed->items + packed->len;
	ret = deflate(&stream, Z_FINISH);
	packed->len += stream.total_out;
	deflateEnd(&stream);
	return ret == Z_STREAM_END ? 0 : -ENOMEM;
}

struct gzip_reader {
	int fd;
	z_stream stream;
	enum { AT_START, PLAIN, IN_MEMBER, AFTER_MEMBER } state;
	bool has_ended;
	uint64_t read_bytes;
	uint8_t buffer[64 * KIB];
};

struct gzip_reader *gzip_open(int fd)
{
	struct gzip_reader *reader = xcalloc(1, sizeof(*reader));

	reader->fd = fd;
	reader->stream.next_in = reader->buffer;
	return reader;
}

void gzip_close(struct gzip_reader *reader)
{
	if (!reader)
		return;
	inflateEnd(&reader->stream);
	close(reader->fd);
	free(reader);
}

/* Leaves fewer than `least` bytes in the buffer only at the end. */
static int refill(struct gzip_reader *reader, size_t least)
{
	z_stream *stream = &reader->stream;

	while (stream->avail_in < least && !reader->has_ended) {
		ssize_t got;

		stream->next_in = memmove(reader->buffer, stream->next_in, stream->avail_in);
		got = read(reader->fd, reader->buffer + stream->avail_in,
			   sizeof(reader->buffer) - stream->avail_in);
		if (got < 0)
			return -errno;
		stream->avail_in += got;
		reader->read_bytes += got;
		reader->has_ended = !got;
	}
	return 0;
}

/* Returns whether there is more to read. What follows the last member is ignored, as by gunzip. */
static int look_ahead(struct gzip_reader *reader)
{
	z_stream *stream = &reader->stream;
	bool is_member;

	TRY(refill(reader, reader->state == AT_START || reader->state == AFTER_MEMBER ? 2 : 1));
	if (reader->state == PLAIN || reader->state == IN_MEMBER)
		return stream->avail_in || reader->state == IN_MEMBER;
	is_member = stream->avail_in >= 2 && !memcmp(stream->next_in, "\x1f\x8b", 2);
	if (!is_member && reader->state == AFTER_MEMBER)
		return 0;
	if (is_member && (reader->state == AT_START ? inflateInit2(stream, GZIP_WINDOW_BITS) :
						      inflateReset(stream)) != Z_OK)
		return -ENOMEM;
	reader->state = is_member ? IN_MEMBER : PLAIN;
	return stream->avail_in > 0;
}

long gzip_read(struct gzip_reader *reader, void *bytes, size_t len)
{
	z_stream *stream = &reader->stream;
	int ret = 0;

	stream->next_out = bytes;
	stream->avail_out = len;
	while (stream->avail_out && (ret = look_ahead(reader)) > 0) {
		size_t part = MIN(stream->avail_in, stream->avail_out);

		if (reader->state == PLAIN) {
			stream->next_out = mempcpy(stream->next_out, stream->next_in, part);
			stream->next_in += part;
			stream->avail_in -= part;
			stream->avail_out -= part;
			continue;
		}
		ret = inflate(stream, Z_NO_FLUSH);
		if (ret == Z_BUF_ERROR)
			return (long)(len - stream->avail_out);
		if (ret != Z_OK && ret != Z_STREAM_END)
			return ret == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
		reader->state = ret == Z_STREAM_END ? AFTER_MEMBER : IN_MEMBER;
	}
	return ret < 0 ? ret : (long)(len - stream->avail_out);
}

uint64_t gzip_offset(const struct gzip_reader *reader)
{
	return reader->read_bytes - reader->stream.avail_in;
}

bool gzip_is_cut_short(const struct gzip_reader *reader)
{
	return reader->has_ended && reader->state == IN_MEMBER;
}

int gzip_fd(const struct gzip_reader *reader)
{
	return reader->fd;
}

bool gzip_is_whole_file(const struct gzip_reader *reader)
{
	return reader->state == PLAIN &&
	       lseek(reader->fd, 0, SEEK_CUR) == (off_t)reader->read_bytes;
}
