/*
 * Which of a process's pages are in RAM. smaps would tell, but holds the process's mmap lock for a
 * whole mapping, however large, and cannot tell apart neighbours that the kernel has merged.
 * pagemap holds the lock for 2 MiB of addresses at a time.
 */
#pragma once

#include "base/map.h"
#include "target/process.h"

/* The kernel's running totals. Any may be UNKNOWN. */
struct resident_totals {
	uint64_t rss, file, shared, swap;
	uint64_t huge; /* of hugetlbfs, and no part of the others */
	uint64_t threads;
};

struct resident_totals resident_totals(const struct process *process);

struct resident_bytes {
	uint64_t anonymous, file;
	uint64_t repeated; /* of `file`: pages that were counted at another address before */
};

/* A descriptor for resident_count(), or a negative errno. */
int resident_open(const struct process *process) must_check;

/* Of lull itself, less the pages of files, which the kernel can take back. 0 if it cannot tell. */
uint64_t resident_own_bytes(void);

/* False if it cannot tell. */
bool resident_at(int pagemap, vaddr_t address);

/* Sets a bit for each of so many pages that is the process's own. -ETIMEDOUT after deadline_ns. */
int resident_pages(int pagemap, vaddr_t start, uint64_t pages, uint64_t deadline_ns,
		   uint64_t *bits) must_check;

/*
 * Adds what is resident of [start, end) of a mapping. `seen`, unless NULL, remembers the pages of
 * one file from call to call. -ETIMEDOUT after deadline_ns.
 */
int resident_count(int pagemap, const struct mapping *mapping, vaddr_t start, vaddr_t end,
		   struct map *seen, uint64_t deadline_ns, struct resident_bytes *bytes) must_check;

/* What the host can give without swapping, or 0 if that is not known. */
uint64_t resident_host_spare_bytes(void);
