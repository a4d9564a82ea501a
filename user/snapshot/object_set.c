#include "snapshot/object_set.h"

#include <sys/mman.h>

static size_t bytes_for(vaddr_t span)
{
	return span / 64 + 4 * KIB;
}

/* ZGC spreads its pages over many times the heap's size. Only what is touched costs. */
struct object_set object_set_new(vaddr_t start, vaddr_t span)
{
	void *bits = mmap(NULL, bytes_for(span), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return (struct object_set){ bits == MAP_FAILED ? NULL : bits, start, span };
}

void object_set_free(struct object_set *set)
{
	if (set->bits)
		munmap(set->bits, bytes_for(set->span));
	set->bits = NULL;
}
