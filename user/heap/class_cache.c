#include "heap/class_cache.h"

#include "base/alloc.h"

#define FIRST_SIZE 4096
#define LARGE_SIZE 32768

/* Probes are rare in a table that is a quarter full. In a large one, cache misses cost more. */
static size_t most_entries(const struct class_cache *cache)
{
	return (cache->mask + 1) / (cache->mask < LARGE_SIZE ? 4 : 2);
}

/* With room after the end, so that a probe never wraps. */
static size_t all_entries(const struct class_cache *cache)
{
	return cache->mask + 1 + most_entries(cache);
}

static void allocate(struct class_cache *cache, size_t size)
{
	*cache = (struct class_cache){ .mask = size - 1 };
	cache->entries = xrealloc(NULL, all_entries(cache), sizeof(*cache->entries));
	for (size_t i = 0; i < all_entries(cache); i++)
		cache->entries[i] = (struct cached_class){ CACHE_FREE_KEY };
}

void class_cache_clear(struct class_cache *cache)
{
	free(cache->entries);
	allocate(cache, FIRST_SIZE);
}

static void insert(struct class_cache *cache, struct cached_class entry)
{
	struct cached_class *slot = class_cache_home(cache, entry.key);

	while (slot->key != CACHE_FREE_KEY)
		slot++;
	*slot = entry;
	cache->len++;
}

static struct cached_class cached_class_of(const struct klass *klass,
					   const struct object_layout *layout)
{
	return (struct cached_class){ .key = (klass->address - layout->klass_base) >>
					     layout->klass_shift << layout->key_shift,
				      .base = klass->base_bytes + layout->alignment - 1,
				      .scale = (uint32_t)klass_is_array(klass)
					       << klass->element_shift,
				      .id = klass->id };
}

void class_cache_add(struct class_cache *cache, const struct klass *klass,
		     const struct object_layout *layout)
{
	if (klass->shape != KLASS_INSTANCE && !klass_is_array(klass))
		return;
	if (cache->len == most_entries(cache)) {
		struct class_cache old = *cache;

		allocate(cache, 2 * (old.mask + 1));
		for (size_t i = 0; i < all_entries(&old); i++)
			if (old.entries[i].key != CACHE_FREE_KEY)
				insert(cache, old.entries[i]);
		free(old.entries);
	}
	insert(cache, cached_class_of(klass, layout));
}
