/*
 * From an object's id to its number, which is its place in the file. Ids are mostly addresses, and
 * mostly ascend. So a window of ids needs only a bit for each, and the number of its first object.
 * ZGC and Shenandoah dump in no order, and then a window has the number of each object too.
 */
#pragma once

#include "base/map.h"
#include "graph/arena.h"

#define NO_NUMBER UINT32_MAX
#define WINDOW_WORDS 64

struct id_window {
	uint64_t bits[WINDOW_WORDS];
	uint16_t before[WINDOW_WORDS]; /* bits that are set, for each word */
	uint32_t first, count, last_bit;
	bool is_unordered;
	uint32_t *numbers; /* if so, one for each bit that is set */
};

/* It begins as all zeroes, but for its arena. */
struct id_index {
	struct arena *arena;
	struct map windows; /* see window_key() */
	bool has_unordered;
};

/* The window that one thread last used. It begins as all zeroes. */
struct id_memo {
	uint64_t key;
	struct id_window *window;
};

/* Addresses are multiples of 8, and this loses nothing of an id that is not. */
hot uint64_t id_bit(uint64_t id)
{
	return id >> 3 | id << 61;
}

hot uint64_t window_key(uint64_t id)
{
	return id_bit(id) / (64 * WINDOW_WORDS) + 1;
}

/* NULL if it has no object. */
hot struct id_window *ids_window(const struct id_index *index, struct id_memo *memo, uint64_t id)
{
	if (memo->key != window_key(id)) {
		const uint64_t *found = map_find(&index->windows, window_key(id));

		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		*memo = (struct id_memo){ window_key(id),
					  found ? (struct id_window *)*found : NULL };
	}
	return memo->window;
}

int ids_add_window(struct id_index *index, struct id_memo *memo, uint32_t first) must_check;

/* Numbers must ascend. May give -ENOSPC. */
must_check hot int ids_add(struct id_index *index, struct id_memo *memo, uint64_t id,
			   uint32_t number)
{
	uint32_t bit = id_bit(id) % (64 * WINDOW_WORDS);
	struct id_window *window;

	if (unlikely(!ids_window(index, memo, id)))
		TRY(ids_add_window(index, memo, number));
	window = memo->window;
	window->is_unordered |= (number != window->first + window->count) |
				(window->count && bit <= window->last_bit);
	window->bits[bit / 64] |= 1ULL << bit % 64;
	window->last_bit = bit;
	window->count++;
	return 0;
}

/* After the last ids_add(). If it sets has_unordered, each object must go through ids_place(). */
int ids_finish(struct id_index *index) must_check;

/* The id's place among those of its window, or NO_NUMBER if no object has it. */
hot uint32_t window_rank(const struct id_window *window, uint64_t id)
{
	uint32_t bit = id_bit(id) % (64 * WINDOW_WORDS);
	uint64_t word = window ? window->bits[bit / 64] : 0;

	if (!(word >> bit % 64 & 1))
		return NO_NUMBER;
	return window->before[bit / 64] + count_bits(word & ((1ULL << bit % 64) - 1));
}

/* For several threads. */
static inline void ids_place(const struct id_index *index, struct id_memo *memo, uint64_t id,
			     uint32_t number)
{
	struct id_window *window = ids_window(index, memo, id);
	uint32_t rank = window && window->numbers ? window_rank(window, id) : NO_NUMBER;

	if (rank != NO_NUMBER)
		__atomic_store_n(&window->numbers[rank], number, __ATOMIC_RELAXED);
}

hot uint32_t ids_find(const struct id_index *index, struct id_memo *memo, uint64_t id)
{
	const struct id_window *window = ids_window(index, memo, id);
	uint32_t rank = window_rank(window, id);

	if (rank == NO_NUMBER)
		return NO_NUMBER;
	return window->numbers ? window->numbers[rank] : window->first + rank;
}

/* To the next id above this one, or UNKNOWN if there is none nearby. */
uint64_t ids_gap_after(const struct id_index *index, uint64_t id);

void ids_free(struct id_index *index);
