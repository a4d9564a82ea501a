#include "live/allocated.h"

#include "heap/tlab_holes.h"

/* Both keep a fetch from chasing the tail of a queue for as long as that grows. */
#define LISTINGS 2
#define LOOKUPS_BEFORE_TLABS 4096

void allocated_expire(struct allocated *allocated)
{
	allocated->listings_left = LISTINGS;
	allocated->lookups = allocated->holes.len = 0;
}

static bool is_listed(const struct allocated *allocated, vaddr_t address)
{
	size_t region = region_index_find(&allocated->index, address);

	return region != NO_REGION && address < allocated->listing.regions.items[region].top;
}

static int list_again(struct allocated *allocated, struct heap *heap)
{
	struct error unused;

	region_index_free(&allocated->index);
	TRY(heap_confirm(heap, gc_list_heap(heap->gc, HURRIED, &allocated->listing, &unused)));
	allocated->index = region_index_of(&allocated->listing);
	return 0;
}

/* A thread takes a while to fill its TLAB, all of which lies below its region's top. */
static int stop_at_present(struct allocated *allocated, struct heap *heap)
{
	struct tlab_layout tlabs;
	uint64_t grace_ns = 0;
	int unsure;
	struct error unused;

	allocated->listings_left = 0;
	TRY(list_again(allocated, heap));
	TRY(tlab_layout_read(heap->gc->vm, &tlabs, &unused));
	unsure = tlab_holes_find(heap->gc, &tlabs, 0, &grace_ns, &allocated->holes);
	return heap_confirm(heap, unsure < 0 ? unsure : 0);
}

int allocated_has(struct allocated *allocated, struct heap *heap, vaddr_t address)
{
	const address_ranges *holes = &allocated->holes;

	if (++allocated->lookups == LOOKUPS_BEFORE_TLABS)
		TRY(stop_at_present(allocated, heap));
	if (!is_listed(allocated, address) && allocated->listings_left) {
		allocated->listings_left--;
		TRY(list_again(allocated, heap));
	}
	return is_listed(allocated, address) &&
	       !(holes->len && bsearch(&address, holes->items, holes->len, sizeof(*holes->items),
				       address_against_range));
}

void allocated_free(struct allocated *allocated)
{
	region_index_free(&allocated->index);
	vec_free(&allocated->listing.regions);
	vec_free(&allocated->holes);
}
