#include "scan/class_cache.h"

#include "base/alloc.h"

#define FIRST_BITS 12

/* A quarter full at most, with as much again after the end, so that a probe never wraps. */
static size_t most_entries(const struct class_cache *cache)
{
	return 1ULL << (62 - cache->hash_shift);
}

static void allocate(struct class_cache *cache, uint32_t hash_shift)
{
	*cache = (struct class_cache){ .hash_shift = hash_shift };
	cache->entries = xrealloc(NULL, 5 * most_entries(cache), sizeof(*cache->entries));
	for (size_t i = 0; i < 5 * most_entries(cache); i++)
		cache->entries[i] = (struct cached_class){ CACHE_FREE_KEY, 1ULL << 60 };
}

void class_cache_clear(struct class_cache *cache)
{
	free(cache->entries);
	allocate(cache, 64 - FIRST_BITS);
}

static void insert(struct class_cache *cache, struct cached_class entry)
{
	struct cached_class *slot = &cache->entries[hash_word(entry.key) >> cache->hash_shift];

	while (slot->key != CACHE_FREE_KEY)
		slot++;
	*slot = entry;
	cache->len++;
}

void class_cache_add(struct class_cache *cache, uint64_t key, const struct klass *klass,
		     uint32_t alignment)
{
	if (klass->shape != KLASS_INSTANCE && !klass_is_array(klass))
		return;
	if (cache->len == most_entries(cache)) {
		struct class_cache old = *cache;

		allocate(cache, old.hash_shift - 1);
		for (size_t i = 0; i < 5 * most_entries(&old); i++)
			if (old.entries[i].key != CACHE_FREE_KEY)
				insert(cache, old.entries[i]);
		free(old.entries);
	}
	insert(cache, (struct cached_class){ key, klass->base_bytes + alignment - 1,
					     klass_is_array(klass) ? UINT32_MAX : 0,
					     klass->element_shift, klass->id });
}
