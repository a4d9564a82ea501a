/* A hash map from a string to a 64-bit word. All zeroes is an empty map. It copies its keys. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

struct text_entry {
	char *key;
	uint64_t value;
};

struct text_map {
	VEC(struct text_entry) entries; /* in the order in which they were added */
	struct map by_hash; /* -> index + 1 */
};

/* The key's value, or NULL. The pointer lasts until the next text_map_at(). */
uint64_t *text_map_find(const struct text_map *map, const char *key);

/* The key's value, added as 0 if it was absent. */
uint64_t *text_map_at(struct text_map *map, const char *key);

void text_map_free(struct text_map *map);

#define autotextmap __attribute__((cleanup(text_map_free)))
