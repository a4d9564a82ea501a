/* The largest instances and entries of each site, for a capture that is to have their values. */
#pragma once

#include "graph/graph.h"

#define EXAMPLES 3

struct example {
	uint64_t bytes; /* 0 if there is none */
	object_ref object; /* that a field or a collection has */
	object_ref holder; /* that has the field; for an entry, the part of the collection. May be
			      NO_OBJECT. */
	uint32_t node; /* from which objects that are no nodes lead to both */
};

struct example_set {
	uint32_t site;
	uint32_t entry_class; /* or NO_INDEX for instances */
	struct example largest[EXAMPLES];
};

/* Of one thread. All zeroes is an empty one. */
struct examples {
	VEC(struct example_set) sets;
	struct map by_key;
};

void examples_add(struct examples *examples, uint32_t site, uint32_t entry_class,
		  struct example example);

/* Keeps it if it is among the largest. Among equals those of the lowest address stay. */
void example_set_add(struct example_set *set, struct example example);

static inline void examples_free(struct examples *examples)
{
	vec_free(&examples->sets);
	map_free(&examples->by_key);
}
