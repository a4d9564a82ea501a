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

/* Continues a hash, begun with HASH_SEED, over more bytes (FNV-1a). */
#define HASH_SEED 0xcbf29ce484222325ULL

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3ULL;
	return hash;
}

/* Never 0. The target can choose names that collide, so a map by name is a struct text_map. */
static inline uint64_t hash_text(const char *text)
{
	return hash_bytes(HASH_SEED, text, strlen(text)) ?: 1;
}

/* Folds one more word into a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	hash = hash_word(hash ^ word);
	return hash ^ hash >> 29;
}
