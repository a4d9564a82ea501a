/*
 * Memory for all that grows with the heap. It is lull's own up to a budget. The rest lies in a file
 * that is mapped, so that the kernel can take its pages back. Safe to use from several threads.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"

struct arena {
	uint64_t budget_bytes; /* or UNKNOWN for no limit */
	/* Gives an empty file, which the caller closes in the end; or a negative errno. */
	int (*open_file)(void *context);
	void *context;

	/* These begin as 0. */
	pthread_mutex_t lock;
	uint64_t own_bytes;
	int fd;
	uint8_t *mapping;
	uint64_t file_used, file_bytes;
	bool is_closing; /* the whole file is about to go, so what is freed can stay in it */
	atomic_int error; /* the errno for which an allocation failed */
};

/* Zeroed. NULL if the file has no room, and then callers return -ENOSPC. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) must_check;

/* Takes NULL too. */
void arena_free(struct arena *arena, void *bytes);

/* Everything must have been freed. */
void arena_close(struct arena *arena);

/* Doubles a VEC whose items are in the arena. */
int arena_grow(struct arena *arena, void *vec, size_t item_size) must_check;

/* Makes room for one more item. Gives 0 or -ENOSPC. */
#define arena_reserve(arena, vec) \
	(likely((vec)->len < (vec)->cap) ? 0 : arena_grow(arena, vec, sizeof(*(vec)->items)))

/* As vec_push(), but returns from the caller if there is no room. */
#define arena_push(arena, vec, ...)                         \
	do {                                                \
		TRY(arena_reserve(arena, vec));             \
		(vec)->items[(vec)->len++] = (__VA_ARGS__); \
	} while (0)

/* Points a variable at `count` new items, or returns from the caller. */
#define arena_new(arena, pointer, count)                                          \
	do {                                                                      \
		if (!((pointer) = arena_alloc(arena, count, sizeof(*(pointer))))) \
			return -ENOSPC;                                           \
	} while (0)
