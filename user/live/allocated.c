#include "live/allocated.h"

/* It also keeps a fetch from chasing the tail of a queue for as long as that grows. */
#define LISTINGS 2

void allocated_expire(struct allocated *allocated)
{
	allocated->listings_left = LISTINGS;
}

static bool is_listed(const struct allocated *allocated, vaddr_t address)
{
	size_t region = region_index_find(&allocated->index, address);

	return region != NO_REGION && address < allocated->listing.regions.items[region].top;
}

int allocated_has(struct allocated *allocated, struct heap *heap, vaddr_t address)
{
	struct error unused;

	if (is_listed(allocated, address) || !allocated->listings_left)
		return is_listed(allocated, address);
	allocated->listings_left--;
	region_index_free(&allocated->index);
	TRY(heap_confirm(heap, gc_list_heap(heap->gc, HURRIED, &allocated->listing, &unused)));
	allocated->index = region_index_of(&allocated->listing);
	return is_listed(allocated, address);
}

void allocated_free(struct allocated *allocated)
{
	region_index_free(&allocated->index);
	vec_free(&allocated->listing.regions);
}
