#include "waste/collections.h"

#include "base/text.h"

#define PACKAGE "java.util."

static const struct collection collections[] = {
	{ "ArrayList", COLLECTION_LIST, "elementData", "size" },
	{ "Vector", COLLECTION_LIST, "elementData", "elementCount" },
	{ "PriorityQueue", COLLECTION_LIST, "queue", "size" },
	{ "ArrayDeque", COLLECTION_LIST, "elements" },
	{ "HashMap", COLLECTION_HASHED, "table", "size" },
	{ "LinkedHashMap", COLLECTION_HASHED, "table", "size" },
	{ "WeakHashMap", COLLECTION_HASHED, "table", "size" },
	{ "Hashtable", COLLECTION_HASHED, "table", "count" },
	{ "concurrent.ConcurrentHashMap", COLLECTION_HASHED, "table" },
	{ "IdentityHashMap", COLLECTION_PAIRS, "table", "size" },
	{ "LinkedList", COLLECTION_LINKED, NULL, "size" },
	{ "TreeMap", COLLECTION_LINKED, NULL, "size" },
	{ "concurrent.CopyOnWriteArrayList", COLLECTION_LINKED, "array" },
	{ "HashSet", COLLECTION_SET, "map" },
	{ "LinkedHashSet", COLLECTION_SET, "map" },
	{ "TreeSet", COLLECTION_SET, "m" },
	{ "concurrent.ConcurrentHashMap$KeySetView", COLLECTION_SET, "map" },
	{ "concurrent.CopyOnWriteArraySet", COLLECTION_SET, "al" },
};

const struct collection *collection_named(const char *class_name)
{
	for (size_t i = 0; text_starts_with(class_name, PACKAGE) && i < ARRAY_SIZE(collections);
	     i++)
		if (!strcmp(class_name + strlen(PACKAGE), collections[i].name))
			return &collections[i];
	return NULL;
}

static uint64_t power_of_two_from(uint64_t least)
{
	return least <= 2 ? 2 : 2ULL << (63 - __builtin_clzll(least - 1));
}

uint64_t collection_needed_slots(const struct collection *collection, uint64_t size)
{
	switch (collection->shape) {
	case COLLECTION_HASHED:
		return power_of_two_from(howmany(4 * size, 3));
	case COLLECTION_PAIRS:
		return 2 * power_of_two_from(howmany(3 * size, 2));
	default:
		return size;
	}
}
