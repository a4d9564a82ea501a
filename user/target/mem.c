#include "target/mem.h"

#include "base/alloc.h"
#include "base/map.h"

#define MAX_CACHED_PAGES 4096

int mem_records(struct mem *mem, const vaddr_t *addresses, size_t count, uint64_t offset,
		void *records, size_t len)
{
	struct mem_span spans[256];

	for (size_t done = 0; done < count;) {
		size_t batch = MIN(count - done, ARRAY_SIZE(spans));

		for (size_t i = 0; i < batch; i++, done++)
			spans[i] = (struct mem_span){ addresses[done] + offset,
						      (char *)records + done * len, len };
		TRY(mem_gather(mem, spans, batch));
	}
	return 0;
}

int mem_string(struct mem *mem, vaddr_t src, char *dst, size_t size)
{
	/* Page by page: the string may end just before memory that is not mapped. */
	for (size_t done = 0; done < size - 1;) {
		size_t len = MIN(size - 1 - done, MEM_PAGE - (src + done) % MEM_PAGE);

		TRY(mem_read(mem, src + done, dst + done, len));
		if (memchr(dst + done, 0, len))
			return 0;
		done += len;
	}
	dst[size - 1] = 0;
	return 0;
}

struct mem_cache {
	struct mem mem;
	struct mem *backing;
	struct map index; /* page address + 1 -> index into pages */
	VEC(char *) pages;
};

static int cached_page(struct mem_cache *cache, vaddr_t page, const char **bytes)
{
	const uint64_t *known = map_find(&cache->index, page + 1);
	char *copy;
	int ret;

	if (known) {
		*bytes = cache->pages.items[*known];
		return 0;
	}
	if (cache->pages.len == MAX_CACHED_PAGES)
		return -E2BIG;
	copy = xrealloc(NULL, 1, MEM_PAGE);
	ret = mem_read(cache->backing, page, copy, MEM_PAGE);
	if (ret < 0) {
		free(copy);
		return ret;
	}
	*map_at(&cache->index, page + 1) = cache->pages.len;
	vec_push(&cache->pages, copy);
	*bytes = copy;
	return 0;
}

static long cache_read(struct mem *mem, const struct mem_span *spans, size_t count)
{
	struct mem_cache *cache = container_of(mem, struct mem_cache, mem);

	for (size_t i = 0; i < count; i++) {
		for (size_t done = 0; done < spans[i].len;) {
			size_t offset = (spans[i].src + done) % MEM_PAGE;
			size_t len = MIN(spans[i].len - done, MEM_PAGE - offset);
			const char *page;
			int ret = cached_page(cache, spans[i].src + done - offset, &page);

			if (ret < 0)
				return ret == -EFAULT ? (long)i : ret;
			memcpy((char *)spans[i].dst + done, page + offset, len);
			done += len;
		}
	}
	return (long)count;
}

struct mem *mem_cache_new(struct mem *mem)
{
	struct mem_cache *cache = xcalloc(1, sizeof(*cache));

	cache->mem.read = cache_read;
	cache->backing = mem;
	return &cache->mem;
}

size_t mem_cache_pages(const struct mem *cache)
{
	return container_of(cache, struct mem_cache, mem)->pages.len;
}

void mem_cache_free(struct mem **mem)
{
	struct mem_cache *cache = container_of(*mem, struct mem_cache, mem);

	vec_for_each(page, &cache->pages)
		free(*page);
	vec_free(&cache->pages);
	map_free(&cache->index);
	free(cache);
}
