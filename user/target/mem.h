/* The one door to a target's memory. A failed read is an error, never a zero. */
#pragma once

#include "base/base.h"

#define MEM_PAGE 4096

struct mem_span {
	vaddr_t src;
	void *dst;
	size_t len;
};

struct mem {
	/*
	 * Fills the spans in order, and returns how many were filled before one failed; or -ESRCH
	 * if the target has gone, or -EPERM. Safe to call from several threads.
	 */
	long (*read)(struct mem *mem, const struct mem_span *spans, size_t count);
};

/* Fills every span, or returns a negative errno: -EFAULT for memory that is not there. */
must_check static inline int mem_gather(struct mem *mem, const struct mem_span *spans, size_t count)
{
	long filled = mem->read(mem, spans, count);

	if (filled < 0)
		return (int)filled;
	return (size_t)filled == count ? 0 : -EFAULT;
}

must_check static inline int mem_read(struct mem *mem, vaddr_t src, void *dst, size_t len)
{
	return mem_gather(mem, &(struct mem_span){ src, dst, len }, 1);
}

must_check static inline int mem_u8(struct mem *mem, vaddr_t src, uint8_t *out)
{
	return mem_read(mem, src, out, sizeof(*out));
}

must_check static inline int mem_u32(struct mem *mem, vaddr_t src, uint32_t *out)
{
	return mem_read(mem, src, out, sizeof(*out));
}

must_check static inline int mem_u64(struct mem *mem, vaddr_t src, uint64_t *out)
{
	return mem_read(mem, src, out, sizeof(*out));
}

/* A span that fills the variable `into`. */
#define MEM_SPAN(src, into) ((struct mem_span){ (src), &(into), sizeof(into) })

/* Reads `len` bytes at `offset` from each of `count` addresses into consecutive records. */
int mem_records(struct mem *mem, const vaddr_t *addresses, size_t count, uint64_t offset,
		void *records, size_t len) must_check;

/* Reads a C string, cut to size - 1 bytes if it is longer. */
int mem_string(struct mem *mem, vaddr_t src, char *dst, size_t size) must_check;

/* A view that reads each page of `mem` once, for tables that never change. One thread only. */
struct mem *mem_cache_new(struct mem *mem);
size_t mem_cache_pages(const struct mem *cache);
void mem_cache_free(struct mem **mem);

#define autocache __attribute__((cleanup(mem_cache_free)))
