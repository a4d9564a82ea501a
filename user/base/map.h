/* A hash map from one 64-bit word to another. All zeroes is an empty map. Key 0 is not allowed. */
#pragma once

#include "base/base.h"

struct map_entry {
	uint64_t key, value;
};

struct map {
	struct map_entry *entries; /* cap of them; key 0 marks a free one */
	size_t len, cap;
};

/* The key's value, or NULL. The pointer lasts until the next map_at(). */
uint64_t *map_find(const struct map *map, uint64_t key);

/* The key's value, added as 0 if it was absent. */
uint64_t *map_at(struct map *map, uint64_t key);

void map_free(struct map *map);

#define automap __attribute__((cleanup(map_free)))

/* Its high bits are the well mixed ones. */
static inline uint64_t hash_word(uint64_t word)
{
	return word * 0x9e3779b97f4a7c15ULL;
}
