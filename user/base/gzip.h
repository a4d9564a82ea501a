/* Gzip. Members that follow one another are read as one stream. */
#pragma once

#include "base/alloc.h"

/* Appends a member with these bytes, fewer than 4 GB. `comment` may be NULL. May give -ENOMEM. */
int gzip_append(byte_list *packed, const void *bytes, size_t len, const char *comment) must_check;

/* Reads a file or a pipe, and unpacks it if it is gzipped. */
struct gzip_reader;

/* Takes the descriptor over. */
struct gzip_reader *gzip_open(int fd) never_null;
void gzip_close(struct gzip_reader *reader);

/* Fills all `len` bytes, unless the input ends. Returns how many; -EBADMSG, or another errno. */
long gzip_read(struct gzip_reader *reader, void *bytes, size_t len) must_check;

/* How much of the input has been used. zlib's own gzoffset() cannot tell that of a pipe. */
uint64_t gzip_offset(const struct gzip_reader *reader);

/* Whether the input has ended within a member. */
bool gzip_is_cut_short(const struct gzip_reader *reader);

int gzip_fd(const struct gzip_reader *reader);

/* Whether what it reads is not packed, and began at the start of a file. */
bool gzip_is_whole_file(const struct gzip_reader *reader);
