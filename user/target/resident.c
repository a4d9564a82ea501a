#include "target/resident.h"

#include <fcntl.h>

#include "base/time.h"
#include "target/identity.h"
#include "target/pagemap.h"

#define PAGES_PER_READ 4096

static uint64_t status_bytes(const char *status, const char *line)
{
	const char *at = strstr(status, line);

	return at ? strtoull(at + strlen(line), NULL, 10) * KIB : UNKNOWN;
}

struct resident_totals resident_totals(const struct process *process)
{
	autofree char *status = process_read_file(process, "status");
	const char *threads = strstr(status, "\nThreads:");

	return (struct resident_totals){
		status_bytes(status, "\nVmRSS:"),
		status_bytes(status, "\nRssFile:"),
		status_bytes(status, "\nRssShmem:"),
		status_bytes(status, "\nVmSwap:"),
		status_bytes(status, "\nHugetlbPages:"),
		threads ? strtoull(strchr(threads, ':') + 1, NULL, 10) : UNKNOWN,
	};
}

int resident_open(const struct process *process)
{
	int fd = openat(process->dir_fd, "pagemap", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

uint64_t resident_own_bytes(void)
{
	autoclose int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[128] = "", *rest;
	uint64_t resident;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return 0;
	resident = strtoull(strchrnul(text, ' '), &rest, 10);
	return (resident - strtoull(rest, NULL, 10)) * MEM_PAGE;
}

bool resident_at(int pagemap, vaddr_t address)
{
	uint64_t entry;

	return pagemap_read(pagemap, address, &entry, 1) && entry & PAGE_PRESENT;
}

int resident_pages(int pagemap, vaddr_t start, uint64_t pages, uint64_t deadline_ns, uint64_t *bits)
{
	uint64_t entries[PAGES_PER_READ];

	for (uint64_t page = 0; page < pages; page++) {
		uint64_t *entry = &entries[page % PAGES_PER_READ];

		if (entry == entries && time_now_ns() > deadline_ns)
			return -ETIMEDOUT;
		if (entry == entries && !pagemap_read(pagemap, start + page * MEM_PAGE, entries,
						      MIN(pages - page, PAGES_PER_READ)))
			return -EIO;
		if (*entry & PAGE_PRESENT && *entry & PAGE_EXCLUSIVE)
			bits[page / 64] |= 1ULL << page % 64;
	}
	return 0;
}

static bool seen_before(struct map *seen, uint64_t page)
{
	uint64_t *word = map_at(seen, page / 64 + 1), before = *word;

	*word |= 1ULL << page % 64;
	return *word == before;
}

int resident_count(int pagemap, const struct mapping *mapping, vaddr_t start, vaddr_t end,
		   struct map *seen, uint64_t deadline_ns, struct resident_bytes *bytes)
{
	uint64_t entries[PAGES_PER_READ];

	for (uint64_t page = start / MEM_PAGE; page < end / MEM_PAGE; page += PAGES_PER_READ) {
		size_t count = MIN(end / MEM_PAGE - page, PAGES_PER_READ);
		uint64_t in_file = page + mapping->offset / MEM_PAGE - mapping->start / MEM_PAGE;

		if (time_now_ns() > deadline_ns)
			return -ETIMEDOUT;
		if (!pagemap_read(pagemap, page * MEM_PAGE, entries, count))
			return -EIO;
		for (size_t i = 0; i < count; i++) {
			if (!(entries[i] & PAGE_PRESENT))
				continue;
			if (entries[i] & PAGE_OF_FILE && mapping->inode) {
				bytes->file += MEM_PAGE;
				if (seen && seen_before(seen, in_file + i))
					bytes->repeated += MEM_PAGE;
			} else if (entries[i] & PAGE_EXCLUSIVE) {
				/* Not so the kernel's page of zeroes, which is in no one's RSS. */
				bytes->anonymous += MEM_PAGE;
			}
		}
	}
	return 0;
}

uint64_t resident_host_spare_bytes(void)
{
	autoclose int fd = open("/proc", O_PATH | O_CLOEXEC);
	struct process host = process_in(fd, 0);
	autofree char *figures = process_read_file(&host, "meminfo");
	uint64_t bytes = status_bytes(figures, "\nMemAvailable:");

	return bytes == UNKNOWN ? 0 : bytes;
}
