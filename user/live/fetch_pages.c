#include "live/fetch_pages.h"

/* Fetched objects mostly lie far apart, among garbage. */
#define PAGE_BYTES 512
#define PAGES 2048
#define MAX_WINDOW_BYTES (16 * KIB)

struct cached_page {
	vaddr_t start;
	uint64_t read_at, references_at; /* numbers of reads; the second counts for what is in it */
	uint32_t window_bytes; /* that were read at once with it */
	uint8_t bytes[PAGE_BYTES];
};

static struct cached_page *page_for(const struct fetch_pages *cache, vaddr_t address)
{
	return &cache->all[address / PAGE_BYTES % PAGES];
}

/*
 * A copy is not of one instant, so it can have a reference and yet lack its new target. It is, if a
 * second copy is the same. Otherwise it counts as older than the references in it.
 */
static int read_window(struct fetch_pages *cache, vaddr_t address, uint32_t len)
{
	uint8_t first[MAX_WINDOW_BYTES], second[MAX_WINDOW_BYTES];
	vaddr_t start = address - address % len;
	uint64_t read_at = ++cache->reads;

	cache->bytes_read += 2ULL * len;
	TRY(heap_confirm(cache->heap, mem_gather(cache->heap->gc->vm->mem,
						 (struct mem_span[]){ { start, first, len },
								      { start, second, len } },
						 2)));
	for (size_t at = 0; at < len; at += PAGE_BYTES) {
		struct cached_page *page = page_for(cache, start + at);

		page->start = start + at;
		page->window_bytes = len;
		page->read_at = read_at;
		page->references_at = read_at + !!memcmp(first + at, second + at, PAGE_BYTES);
		cache->reads = MAX(cache->reads, page->references_at);
		memcpy(page->bytes, second + at, PAGE_BYTES);
	}
	return 0;
}

/*
 * The new nodes of a list or a queue lie one after another. lull must read them faster than the
 * application makes them, so it reads ever more at once while each page borders on an earlier one.
 */
static int read_page(struct fetch_pages *cache, vaddr_t start, uint64_t found_at)
{
	const vaddr_t neighbours[] = { start - PAGE_BYTES, start + PAGE_BYTES };
	bool is_cached = page_for(cache, start)->start == start;
	uint32_t len = PAGE_BYTES;
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		const struct cached_page *neighbour = page_for(cache, neighbours[i]);

		if (neighbour->start == neighbours[i] &&
		    (!is_cached || neighbour->read_at >= found_at))
			len = MAX(len, 2 * neighbour->window_bytes);
	}
	ret = read_window(cache, start, MIN(len, MAX_WINDOW_BYTES));
	return ret == -EFAULT && len > PAGE_BYTES ? read_window(cache, start, PAGE_BYTES) : ret;
}

int fetch_pages_read(struct fetch_pages *cache, vaddr_t from, uint8_t *to, size_t len,
		     uint64_t found_at)
{
	cache->all = cache->all ?: xcalloc(PAGES, sizeof(*cache->all));
	while (len) {
		struct cached_page *page = page_for(cache, from);
		size_t offset = from % PAGE_BYTES, part = MIN(len, PAGE_BYTES - offset);

		if (page->start != from - offset || page->read_at < found_at)
			TRY(read_page(cache, from - offset, found_at));
		memcpy(to, page->bytes + offset, part);
		cache->newest_references_at = MAX(cache->newest_references_at, page->references_at);
		from += part;
		to += part;
		len -= part;
	}
	return 0;
}

void fetch_pages_free(struct fetch_pages *cache)
{
	free(cache->all);
}
