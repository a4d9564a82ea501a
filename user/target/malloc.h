/* The state of glibc's malloc in a process, read without symbols and without its locks. */
#pragma once

#include "target/source.h"

struct malloc_survey {
	uint64_t arenas;
	uint64_t bytes, resident; /* of the arenas */
	uint64_t free, free_resident; /* of those. A thread's cache counts as in use. */
	uint64_t mapped; /* in blocks that have a mapping of their own; or UNKNOWN */
};

/*
 * `allocated` is any small block from the process's malloc. -ENOTSUP if that is another allocator
 * than that of glibc 2.27 to 2.42, or its state does not check out. -ETIMEDOUT after the deadline.
 */
int malloc_survey(struct source *source, int pagemap, vaddr_t allocated, uint64_t deadline_ns,
		  struct malloc_survey *survey) must_check;
