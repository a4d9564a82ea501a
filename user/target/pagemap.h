/* /proc/PID/pagemap has a word for each page. */
#pragma once

#include "target/mem.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_OF_FILE (1ULL << 61)
#define PAGE_EXCLUSIVE (1ULL << 56)

/* Whether it got the words of `count` pages, from that of the address on. */
static inline bool pagemap_read(int pagemap, vaddr_t address, uint64_t *words, size_t count)
{
	return pread(pagemap, words, 8 * count, (off_t)(address / MEM_PAGE * 8)) ==
	       (ssize_t)(8 * count);
}
