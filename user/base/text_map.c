#include "base/text_map.h"

/* Leaves *hash at the key's entry, or where one would be added. A key that collides moves on. */
static uint64_t *find(const struct text_map *map, const char *key, uint64_t *hash)
{
	const uint64_t *after;

	for (*hash = hash_text(key); (after = map_find(&map->by_hash, *hash));
	     *hash = *hash + 1 ?: 1)
		if (!strcmp(map->entries.items[*after - 1].key, key))
			return &map->entries.items[*after - 1].value;
	return NULL;
}

uint64_t *text_map_find(const struct text_map *map, const char *key)
{
	uint64_t hash;

	return find(map, key, &hash);
}

uint64_t *text_map_at(struct text_map *map, const char *key)
{
	uint64_t hash, *value = find(map, key, &hash);

	if (value)
		return value;
	vec_push(&map->entries, (struct text_entry){ xstrdup(key) });
	*map_at(&map->by_hash, hash) = map->entries.len;
	return &vec_last(&map->entries)->value;
}

void text_map_free(struct text_map *map)
{
	vec_for_each(entry, &map->entries)
		free(entry->key);
	vec_free(&map->entries);
	map_free(&map->by_hash);
}
