#include "hprof/read/ids.h"

#define MAX_GAP_BYTES (32 * KIB)

static struct id_window *window_at(const struct id_index *index, size_t i)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return index->windows.entries[i].key ? (struct id_window *)index->windows.entries[i].value :
					       NULL;
}

int ids_add_window(struct id_index *index, struct id_memo *memo, uint32_t first)
{
	arena_new(index->arena, memo->window, 1);
	memo->window->first = first;
	*map_at(&index->windows, memo->key) = (uintptr_t)memo->window;
	return 0;
}

int ids_finish(struct id_index *index)
{
	for (size_t i = 0; i < index->windows.cap; i++) {
		struct id_window *window = window_at(index, i);
		unsigned count = 0;

		for (size_t word = 0; window && word < WINDOW_WORDS; word++) {
			window->before[word] = count;
			count += count_bits(window->bits[word]);
		}
		if (!window || !window->is_unordered)
			continue;
		arena_new(index->arena, window->numbers, count);
		index->has_unordered = true;
	}
	return 0;
}

uint64_t ids_gap_after(const struct id_index *index, uint64_t id)
{
	struct id_memo memo = { 0 };

	for (uint64_t gap = 8; gap < MAX_GAP_BYTES;) {
		const struct id_window *window = ids_window(index, &memo, id + gap);
		uint32_t bit = id_bit(id + gap) % (64 * WINDOW_WORDS);
		uint64_t rest = window ? window->bits[bit / 64] >> bit % 64 : 0;

		if (rest)
			return gap + 8ULL * __builtin_ctzll(rest);
		gap += 8ULL * (64 - bit % 64);
	}
	return UNKNOWN;
}

void ids_free(struct id_index *index)
{
	for (size_t i = 0; i < index->windows.cap; i++) {
		struct id_window *window = window_at(index, i);

		arena_free(index->arena, window ? window->numbers : NULL);
		arena_free(index->arena, window);
	}
	map_free(&index->windows);
}
