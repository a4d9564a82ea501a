/* How sampled objects are followed through ZGC's cycles. Both passes run outside the pauses. */
#include "gc/follow.h"
#include "gc/zgc/zgc.h"

#define MAX_GENERATION_BYTES (64 * KIB)

/* Both functions are called on a generation, or on one of its members. */
static struct address_range extent_of(const struct zgc *z, size_t generation)
{
	vaddr_t own = z->generations[generation].object, other = z->generations[!generation].object;

	if (z->variant != Z_GENERATIONAL)
		return (struct address_range){ 0 };
	return (struct address_range){ own, other > own ? other : own + MAX_GENERATION_BYTES };
}

static void add_passes(const struct zgc *z, uint8_t generation, struct follow_plan *plan)
{
	struct address_range extent = extent_of(z, generation);
	struct lull_pass marked = { 0,
				    extent.start,
				    extent.end,
				    PASS_MARKED_IN_PAGE,
				    PASS_CONCURRENT | PASS_THEN_MOVES,
				    generation };
	struct lull_pass moved = {
		0, extent.start, extent.end, PASS_FORWARDED_IN_TABLE, PASS_CONCURRENT, generation
	};

	if (z->variant == Z_GENERATIONAL) {
		follow_plan_add(plan, "ZGeneration::select_relocation_set", marked);
		follow_plan_add(plan, "ZStatHeap::at_relocate_end", moved);
	} else if (z->x_names) {
		follow_plan_add(plan, "XHeap::select_relocation_set", marked);
		follow_plan_add(plan, "XStatHeap::set_at_relocate_end", moved);
	} else {
		follow_plan_add(plan, "ZHeap::select_relocation_set", marked);
		follow_plan_add(plan, "ZStatHeap::set_at_relocate_end", moved);
	}
}

int z_follow(struct gc *gc, const struct heap_listing *listing, struct follow_plan *plan,
	     struct error *err)
{
	struct lull_follow_layout *layout = &plan->layout;
	const struct zgc *z = zgc_of(gc);

	(void)listing, (void)err;
	layout->region_shift = Z_GRANULE_SHIFT;
	layout->pages.table = z->page_table;
	layout->pages.type = z->at.page_type;
	layout->pages.start = z->at.page_virtual;
	layout->pages.seqnum = z->at.page_seqnum;
	layout->pages.generation = z->variant == Z_GENERATIONAL ? z->at.page_type + 1 : 0;
	layout->pages.live_map = z->at.page_live_map;
	layout->pages.own_entries = z->variant == Z_11 ? z->at.page_forwarding : 0;
	layout->pages.entry_count = z->at.forwarding_length;
	layout->pages.entries = z->at.forwarding_size;
	for (int type = Z_SMALL; type <= Z_LARGE; type++)
		layout->pages.shifts[type] = z_shift_of(z, &(struct z_page){ .type = type });
	for (size_t i = 0; i < z->generation_count; i++) {
		layout->pages.seqnums[i] = z->generations[i].seqnum;
		layout->pages.forwardings[i] = z->generations[i].forwardings;
		add_passes(z, i, plan);
	}
	return 0;
}
