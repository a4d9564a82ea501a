#include "target/shared_pages.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "target/pagemap.h"

#define WINDOW_PAGES 128
#define WINDOW_BYTES ((uint64_t)WINDOW_PAGES * MEM_PAGE)
#define WINDOWS 2048
/* About a quarter of a second. */
#define PERIOD_SHIFT 28
#define PERIOD_BITS 18

struct shared_pages shared_pages_open(int dir_fd)
{
	return (struct shared_pages){ openat(dir_fd, "pagemap", O_RDONLY | O_CLOEXEC),
				      openat(dir_fd, "mem", O_RDONLY | O_CLOEXEC),
				      xcalloc(WINDOWS, sizeof(uint64_t)) };
}

void shared_pages_close(struct shared_pages *pages)
{
	close_if_open(&pages->pagemap);
	close_if_open(&pages->mem);
	free(pages->windows);
}

/* Pinning a page of a file copies nothing. */
static bool is_shared(uint64_t word)
{
	return (word & (PAGE_PRESENT | PAGE_OF_FILE | PAGE_EXCLUSIVE)) == PAGE_PRESENT;
}

/* An entry has a window's number + 1, the period in which it was looked at, and the answer. */
static bool window_has_any(const struct shared_pages *pages, uint64_t window, uint64_t now_ns)
{
	uint64_t key = (window + 1) << PERIOD_BITS | (now_ns >> PERIOD_SHIFT) % (1 << PERIOD_BITS);
	_Atomic uint64_t *entry = &pages->windows[window % WINDOWS];
	uint64_t known = atomic_load_explicit(entry, memory_order_relaxed), words[WINDOW_PAGES];
	bool has_any = false;

	if (known >> 1 == key)
		return known & 1;
	if (pagemap_read(pages->pagemap, window * WINDOW_BYTES, words, WINDOW_PAGES))
		for (size_t i = 0; i < WINDOW_PAGES; i++)
			has_any |= is_shared(words[i]);
	atomic_store_explicit(entry, key << 1 | has_any, memory_order_relaxed);
	return has_any;
}

bool shared_pages_near(const struct shared_pages *pages, struct mem_span span, uint64_t now_ns)
{
	if (pages->pagemap < 0 || pages->mem < 0 || !span.len)
		return false;
	for (uint64_t window = span.src / WINDOW_BYTES;
	     window <= (span.src + span.len - 1) / WINDOW_BYTES; window++)
		if (window_has_any(pages, window, now_ns))
			return true;
	return false;
}

bool shared_pages_cut(const struct shared_pages *pages, struct mem_span *span)
{
	size_t lead = span->src % MEM_PAGE, alike = 1;
	size_t count = MIN(howmany(lead + span->len, MEM_PAGE), WINDOW_PAGES);
	uint64_t words[WINDOW_PAGES];

	if (!pagemap_read(pages->pagemap, span->src, words, count))
		return false;
	while (alike < count && is_shared(words[alike]) == is_shared(words[0]))
		alike++;
	span->len = MIN(span->len, alike * MEM_PAGE - lead);
	return is_shared(words[0]);
}

bool shared_pages_read(const struct shared_pages *pages, struct mem_span span)
{
	return pread(pages->mem, span.dst, span.len, (off_t)span.src) == (ssize_t)span.len;
}
