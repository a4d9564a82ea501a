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
