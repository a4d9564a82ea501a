/*
 * process_vm_readv() pins each page, and for that the kernel gives the target its own copy of one
 * that it shares: with a child after fork(), or through KSM. /proc/PID/mem leaves pages shared. But
 * it is slower, and reads memory that the target has made inaccessible, so only those go through
 * it.
 */
#pragma once

#include <stdatomic.h>

#include "target/mem.h"

/* Safe to use from several threads. */
struct shared_pages {
	int pagemap, mem; /* negative if they cannot be opened, and then no page counts as shared */
	/* What was lately found out about a window of addresses. */
	_Atomic uint64_t *windows;
};

#define SHARED_PAGES_NONE ((struct shared_pages){ -1, -1 })

/* Takes the process's folder in /proc. */
struct shared_pages shared_pages_open(int dir_fd);
void shared_pages_close(struct shared_pages *pages);

/* False if the span had no shared page, a fraction of a second before `now_ns` at most. */
bool shared_pages_near(const struct shared_pages *pages, struct mem_span span, uint64_t now_ns);

/* Cuts a span down to its first pages that are all shared, or all not. Returns which. */
bool shared_pages_cut(const struct shared_pages *pages, struct mem_span *span);

/* For a span of shared pages. Whether all of it was filled. */
bool shared_pages_read(const struct shared_pages *pages, struct mem_span span);
