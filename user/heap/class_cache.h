/* One thread's table from the class bits of a header to what gives the object's size. */
#pragma once

#include "hotspot/classes.h"

/* size = base + array length * scale, rounded down to the alignment. */
struct cached_class {
	uint64_t key;
	uint32_t base;
	uint32_t scale : 8, id : 24;
};

/* Open addressing. Mirrors and stack chunks, whose sizes take more, are never in it. */
struct class_cache {
	struct cached_class *entries;
	size_t mask, len;
};

/* No header has this key: see object_layout.key_mask. */
#define CACHE_FREE_KEY UINT64_MAX

/* Takes a zeroed cache too. */
void class_cache_clear(struct class_cache *cache);
void class_cache_add(struct class_cache *cache, const struct klass *klass,
		     const struct object_layout *layout);

static inline struct cached_class *class_cache_home(const struct class_cache *cache, uint64_t key)
{
	return &cache->entries[hash_word(key) >> 40 & cache->mask];
}

static inline const struct cached_class *class_cache_find(const struct class_cache *cache,
							  uint64_t key)
{
	const struct cached_class *entry = class_cache_home(cache, key);

	for (; unlikely(entry->key != key); entry++)
		if (entry->key == CACHE_FREE_KEY)
			return NULL;
	return entry;
}

static inline uint64_t cached_size(const struct cached_class *entry,
				   const struct object_layout *layout, const void *object)
{
	uint64_t length = load_u32(object, layout->length_offset);

	return (entry->base + length * entry->scale) & -(uint64_t)layout->alignment;
}
