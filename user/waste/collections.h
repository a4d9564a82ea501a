/* The JDK's collections: where each has its size and its array, and how large that must be. */
#pragma once

#include "base/base.h"

enum collection_shape {
	COLLECTION_LINKED, /* it has no room to spare */
	COLLECTION_LIST,
	COLLECTION_HASHED, /* a power of two, at most three quarters full */
	COLLECTION_PAIRS, /* likewise two thirds, with two slots for each entry */
	COLLECTION_SET, /* its `inner` is a map, which has the size */
};

struct collection {
	const char *name;
	enum collection_shape shape;
	const char *inner; /* the field with its array; or NULL */
	const char
		*size; /* an int field; or NULL if its size is the array's slots that are filled */
};

/* NULL for any other class, also for a subclass, which may be more than a collection. */
const struct collection *collection_named(const char *class_name);

uint64_t collection_needed_slots(const struct collection *collection, uint64_t size);
