#include "graph/arena.h"

#include <fcntl.h>
#include <sys/mman.h>

#define PAGE_BYTES (4 * KIB)
/* Each hole takes the file system some time. */
#define LEAST_HOLE_BYTES (16 * KIB)
#define GROWTH_BYTES (4 * MIB)
/* A place in the file is never used twice, but what is freed takes no room on the disk. */
#define MAX_FILE_BYTES (1024 * GIB)

struct header {
	uint64_t bytes; /* with the header */
	uint64_t is_in_file;
};

static int map_file(struct arena *arena)
{
	void *mapping;

	arena->fd = arena->open_file(arena->context);
	TRY(arena->fd);
	mapping = mmap(NULL, MAX_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
		       arena->fd, 0);
	if (mapping == MAP_FAILED)
		return -errno;
	arena->mapping = mapping;
	return 0;
}

/* The disk space is claimed first, since a write to a mapping that has none is a SIGBUS. */
static int make_room(struct arena *arena, uint64_t bytes)
{
	uint64_t wanted = align_up(arena->file_used + bytes, GROWTH_BYTES);

	TRY(arena->mapping ? 0 : map_file(arena));
	if (wanted > MAX_FILE_BYTES)
		return -EFBIG;
	if (wanted > arena->file_bytes)
		TRY(-posix_fallocate(arena->fd, (off_t)arena->file_bytes,
				     (off_t)(wanted - arena->file_bytes)));
	arena->file_bytes = wanted;
	return 0;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	uint64_t bytes = align_up(count * size, sizeof(struct header)) + sizeof(struct header);
	struct header *header = NULL;
	bool fits;

	pthread_mutex_lock(&arena->lock);
	fits = arena->own_bytes + bytes <= arena->budget_bytes;
	if (!fits && arena->error == 0)
		arena->error = -make_room(arena, bytes);
	if (fits) {
		arena->own_bytes += bytes;
	} else if (arena->error == 0) {
		header = (struct header *)(arena->mapping + arena->file_used);
		arena->file_used += bytes;
	}
	pthread_mutex_unlock(&arena->lock);
	if (fits)
		header = xcalloc(1, bytes);
	if (!header)
		return NULL;
	*header = (struct header){ bytes, !fits };
	return header + 1;
}

void arena_free(struct arena *arena, void *bytes)
{
	struct header *header = bytes ? (struct header *)bytes - 1 : NULL;

	if (header && header->is_in_file) {
		uint64_t start = (uint8_t *)header - arena->mapping;
		uint64_t end = (start + header->bytes) / PAGE_BYTES * PAGE_BYTES;

		start = align_up(start, PAGE_BYTES);
		if (start + LEAST_HOLE_BYTES <= end && !arena->is_closing)
			madvise(arena->mapping + start, end - start, MADV_REMOVE);
	} else if (header) {
		pthread_mutex_lock(&arena->lock);
		arena->own_bytes -= header->bytes;
		pthread_mutex_unlock(&arena->lock);
		free(header);
	}
}

void arena_close(struct arena *arena)
{
	if (arena->mapping)
		munmap(arena->mapping, MAX_FILE_BYTES);
	arena->mapping = NULL;
}

int arena_grow(struct arena *arena, void *vec, size_t item_size)
{
	VEC(void) grown;
	void *before;

	memcpy(&grown, vec, sizeof(grown));
	before = grown.items;
	grown.cap = MAX(2 * grown.cap, 256);
	grown.items = arena_alloc(arena, grown.cap, item_size);
	if (!grown.items)
		return -ENOSPC;
	if (before)
		memcpy(grown.items, before, grown.len * item_size);
	arena_free(arena, before);
	memcpy(vec, &grown, sizeof(grown));
	return 0;
}
