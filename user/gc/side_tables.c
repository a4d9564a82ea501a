#include "gc/side_tables.h"

struct card_layout {
	uint64_t barriers, barriers_of_heap, table, bytes, size;
};

int side_tables_add_cards(struct gc *gc, address_ranges *tables)
{
	static const struct vm_need needs[] = {
		VM_WANT(struct card_layout, barriers, "BarrierSet::_barrier_set"),
		VM_WANT(struct card_layout, barriers_of_heap, "CollectedHeap::_barrier_set"),
		VM_WANT(struct card_layout, table, "CardTableBarrierSet::_card_table"),
		VM_NEED(struct card_layout, bytes, "CardTable::_byte_map",
			"CardTableModRefBS::_byte_map"),
		VM_NEED(struct card_layout, size, "CardTable::_byte_map_size",
			"CardTableModRefBS::_byte_map_size"),
	};
	const struct vm *vm = gc->vm;
	struct card_layout at;
	struct error unused;
	vaddr_t table, start;

	TRY(vm_resolve(vm, needs, &at, &unused));
	/* On JDK 8 the barrier set is the table. */
	table = at.table == UNKNOWN ? vm_follow(vm, vm->heap, at.barriers_of_heap) :
				      vm_follow(vm, vm_follow(vm, at.barriers, 0), at.table);
	start = vm_follow(vm, table, at.bytes);
	if (!start)
		return -ENOTSUP;
	vec_push(tables, (struct address_range){ start, start + vm_follow(vm, table, at.size) });
	return 0;
}

void side_tables_add_bitmap(address_ranges *tables, vaddr_t bits, uint64_t covered_bytes,
			    uint32_t shift)
{
	if (bits)
		vec_push(tables,
			 (struct address_range){ bits, bits + (covered_bytes >> shift) / 8 });
}

int gc_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	const struct offset_table *offsets = &gc->offsets;

	if (!gc->backend->side_tables)
		return -ENOTSUP;
	if (offsets->base && old.end != UNKNOWN)
		vec_push(tables,
			 (struct address_range){ offsets->base + (old.start >> offsets->shift),
						 offsets->base + (old.end >> offsets->shift) });
	return gc->backend->side_tables(gc, old, tables);
}
