/*
 * A cache of the heap for reading objects one by one. Its reads are numbered, since a page that was
 * read before a reference was may be older than that reference's target.
 */
#pragma once

#include "heap/heap.h"

/* It begins as all zeroes, but for `heap`. */
struct fetch_pages {
	struct heap *heap;
	struct cached_page *all;
	uint64_t reads, bytes_read;
	/* The caller sets it to a read's number. Each page that is used raises it to its own. */
	uint64_t newest_references_at;
};

/* Uses no page that is older than the read numbered `found_at`. -EBUSY as heap.h says. */
int fetch_pages_read(struct fetch_pages *cache, vaddr_t from, uint8_t *to, size_t len,
		     uint64_t found_at) must_check;

void fetch_pages_free(struct fetch_pages *cache);
