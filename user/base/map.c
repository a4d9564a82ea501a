#include "base/map.h"

#include "base/alloc.h"

static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t at = hash_word(key) >> (64 - __builtin_ctzll(map->cap));

	while (map->entries[at].key && map->entries[at].key != key)
		at = (at + 1) & (map->cap - 1);
	return &map->entries[at];
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->cap = old.cap ? 2 * old.cap : 16;
	map->entries = xcalloc(map->cap, sizeof(*map->entries));
	for (size_t i = 0; i < old.cap; i++)
		if (old.entries[i].key)
			*probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *entry = map->cap ? probe(map, key) : NULL;

	return entry && entry->key ? &entry->value : NULL;
}

uint64_t *map_at(struct map *map, uint64_t key)
{
	struct map_entry *entry;

	if (2 * map->len >= map->cap)
		grow(map);
	entry = probe(map, key);
	if (!entry->key) {
		entry->key = key;
		map->len++;
	}
	return &entry->value;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
