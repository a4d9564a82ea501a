#include "owners/tallies.h"

#define SLAB_BYTES (256 * KIB)

static void *take(struct tallies *tallies, size_t bytes)
{
	if ((size_t)(tallies->end - tallies->next) < bytes) {
		size_t slab_bytes = MAX(bytes, SLAB_BYTES);
		uint8_t *slab = arena_alloc(&tallies->graph->arena, 1, slab_bytes);

		if (!slab)
			return NULL;
		vec_push(&tallies->slabs, slab);
		tallies->next = slab;
		tallies->end = slab + slab_bytes;
	}
	tallies->next += bytes;
	return tallies->next - bytes;
}

struct tally *tallies_find(struct tallies *tallies, struct place place, uint32_t class)
{
	uint64_t key =
		((uint64_t)(class + 1) << BRANCH_BITS | place.path) << BRANCH_BITS | place.site;
	uint64_t *after = map_at(&tallies->by_key, key << 1 | place.in_element);
	struct tally *tally;

	if (*after)
		return tallies->all.items[*after - 1];
	tally = take(tallies, sizeof(*tally) + tallies->graph->classes.items[class].field_count *
						       sizeof(*tally->edges));
	if (!tally)
		return NULL;
	tally->place = place;
	tally->class = class;
	vec_push(&tallies->all, tally);
	*after = tallies->all.len;
	return tally;
}

struct element_count *tallies_elements(struct tallies *tallies, uint32_t site, uint32_t class,
				       enum element_kind kind)
{
	uint64_t *after =
		map_at(&tallies->elements_by_key,
		       ((uint64_t) class << BRANCH_BITS | site) * NR_ELEMENT_KINDS + kind);
	struct element_count *added;

	if (*after)
		return tallies->elements.items[*after - 1];
	added = take(tallies, sizeof(*added));
	if (!added)
		return NULL;
	*added = (struct element_count){ 0, 0, site, class, kind };
	vec_push(&tallies->elements, added);
	*after = tallies->elements.len;
	return added;
}

void tallies_free(struct tallies *tallies)
{
	vec_for_each(slab, &tallies->slabs)
		arena_free(&tallies->graph->arena, *slab);
	vec_free(&tallies->slabs);
	vec_free(&tallies->all);
	vec_free(&tallies->elements);
	map_free(&tallies->holdings);
	examples_free(&tallies->examples);
	map_free(&tallies->by_key);
	map_free(&tallies->elements_by_key);
}
