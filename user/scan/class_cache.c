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

struct cached_class cached_class_of(const struct klass *klass, const struct object_layout *layout)
{
	return (struct cached_class){ (klass->address - layout->klass_base) >> layout->klass_shift,
				      klass->base_bytes + layout->alignment - 1,
				      klass_is_array(klass) ? UINT32_MAX : 0, klass->element_shift,
				      klass->id };
}

void class_cache_add(struct class_cache *cache, const struct klass *klass,
		     const struct object_layout *layout)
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
	insert(cache, cached_class_of(klass, layout));
}
