#include "heap/tlab_holes.h"

#include "gc/references.h"

int tlab_holes_find(const struct gc *gc, const struct tlab_layout *at, uint64_t patience_ns,
		    uint64_t *grace_ns, address_ranges *holes)
{
	int unsure = tlabs_settle(gc->vm, at, patience_ns, grace_ns, holes);

	TRY(unsure);
	vec_for_each(hole, holes) {
		vaddr_t start = gc_plain_address(gc, hole->start);

		*hole = (struct address_range){ start, start + (hole->end - hole->start) };
	}
	vec_sort(holes, range_by_start);
	return unsure;
}

void tlab_holes_add_used_part(const struct region *region, const address_ranges *holes,
			      size_t *next, address_ranges *ranges)
{
	vaddr_t at = region->start;

	for (; *next < holes->len && holes->items[*next].start < region->top; ++*next) {
		struct address_range hole = holes->items[*next];

		if (hole.start > at)
			vec_push(ranges, (struct address_range){ at, hole.start });
		at = MAX(at, hole.end);
	}
	if (at < region->top)
		vec_push(ranges, (struct address_range){ at, region->top });
}
