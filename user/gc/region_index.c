#include "gc/region_index.h"

#define LEAST_GRANULE_SHIFT 18
#define MAX_GRANULES (1 << 18)

struct region_index region_index_of(const struct heap_listing *listing)
{
	struct region_index index = { .granule_shift = LEAST_GRANULE_SHIFT };

	vec_for_each(region, &listing->regions)
		vec_push(&index.regions,
			 (struct indexed_region){ region->start, region->end, region->stamp });
	if (!index.regions.len)
		return index;
	index.start = index.regions.items[0].start & -512ULL;
	index.span = vec_last(&index.regions)->end - index.start;
	while (index.span >> index.granule_shift > MAX_GRANULES)
		index.granule_shift++;
	index.first = xcalloc((index.span >> index.granule_shift) + 1, sizeof(*index.first));
	for (uint64_t granule = 0, at = 0; granule << index.granule_shift < index.span; granule++) {
		while (index.regions.items[at].end <=
		       index.start + (granule << index.granule_shift))
			at++;
		index.first[granule] = at;
	}
	return index;
}

void region_index_free(struct region_index *index)
{
	vec_free(&index->regions);
	free(index->first);
	*index = (struct region_index){ 0 };
}

size_t region_index_find_unmoved(const struct region_index *index, vaddr_t start, uint64_t stamp)
{
	size_t at = region_index_find(index, start);

	if (at == NO_REGION || index->regions.items[at].start != start ||
	    index->regions.items[at].stamp != stamp)
		return NO_REGION;
	return at;
}
