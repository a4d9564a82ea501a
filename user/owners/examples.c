#include "owners/examples.h"

void example_set_add(struct example_set *set, struct example example)
{
	for (struct example *kept = set->largest; kept < set->largest + EXAMPLES && example.bytes;
	     kept++) {
		struct example smaller = *kept;

		if ((COMPARE(example.bytes, kept->bytes) ?:
			     COMPARE(kept->object, example.object)) <= 0)
			continue;
		*kept = example;
		example = smaller;
	}
}

void examples_add(struct examples *examples, uint32_t site, uint32_t entry_class,
		  struct example example)
{
	uint64_t *after = map_at(&examples->by_key, (site + 1ULL) << 32 | entry_class);

	if (!*after) {
		vec_push(&examples->sets, (struct example_set){ site, entry_class });
		*after = examples->sets.len;
	}
	example_set_add(&examples->sets.items[*after - 1], example);
}
