/* The Serial back end, and the young generation of CMS. */
#include "gc/side_tables.h"
#include "gc/spaces/spaces.h"

static const struct vm_need heap_needs[] = {
	VM_WANT(struct serial, young, "SerialHeap::_young_gen", "GenCollectedHeap::_young_gen"),
	VM_NEED(struct serial, old, "SerialHeap::_old_gen", "GenCollectedHeap::_old_gen",
		"GenCollectedHeap::_gens"),
	VM_NEED(struct serial, reserved, "Generation::_reserved"),
	VM_WANT(struct serial, statistics, "Generation::_stat_record"),
	VM_WANT(struct serial, invocations, "Generation::StatRecord::invocations"),
	VM_WANT(struct serial, offsets, "TenuredGeneration::_bts", "CardGeneration::_bts"),
	VM_WANT(struct serial, offset_bytes, "BlockOffsetSharedArray::_offset_array"),
	VM_WANT(struct serial, biased_offset_bytes, "SerialBlockOffsetTable::_offset_base"),
	VM_WANT(struct serial, offsets_cover, "BlockOffsetSharedArray::_reserved"),
};

static const struct vm_need space_needs[] = {
	VM_NEED(struct spaces_layout, bottom, "ContiguousSpace::_bottom", "Space::_bottom"),
	VM_NEED(struct spaces_layout, top, "ContiguousSpace::_top"),
	VM_NEED(struct spaces_layout, end, "ContiguousSpace::_end", "Space::_end"),
	VM_NEED(struct spaces_layout, young_spaces[EDEN], "DefNewGeneration::_eden_space"),
	VM_NEED(struct spaces_layout, young_spaces[FROM], "DefNewGeneration::_from_space"),
	VM_NEED(struct spaces_layout, young_spaces[TO], "DefNewGeneration::_to_space"),
	VM_NEED(struct spaces_layout, old_space, "TenuredGeneration::_the_space",
		"OneContigSpaceCardGeneration::_the_space"),
};

static int find_offsets(struct serial *serial)
{
	const struct vm *vm = serial->spaces.gc.vm;
	uint64_t member = MIN(serial->offset_bytes, serial->biased_offset_bytes);
	vaddr_t table, bytes, covered = 0;

	if (serial->offsets == UNKNOWN || member == UNKNOWN)
		return 0;
	TRY(mem_u64(vm->mem, serial->spaces.generations[OLD] + serial->offsets, &table));
	TRY(mem_u64(vm->mem, table + member, &bytes));
	if (member == serial->offset_bytes)
		TRY(mem_u64(vm->mem, table + serial->offsets_cover, &covered));
	serial->spaces.gc.offsets = offset_table_at(vm, bytes, covered);
	return 0;
}

int serial_open(struct gc *gc, struct error *err)
{
	struct serial *serial = container_of(gc, struct serial, spaces.gc);
	vaddr_t *generations = serial->spaces.generations;
	const struct vm *vm = gc->vm;
	int ret;

	TRY(spaces_open(gc, err));
	TRY(vm_resolve(vm, heap_needs, serial, err));
	TRY(vm_resolve(vm, space_needs, &serial->spaces.at, err));
	if (serial->young == UNKNOWN) { /* JDK 8 has an array of the two */
		serial->young = serial->old;
		serial->old += 8;
	}
	ret = mem_u64(vm->mem, vm->heap + serial->young, &generations[YOUNG]);
	ret = ret ?: mem_u64(vm->mem, vm->heap + serial->old, &generations[OLD]);
	ret = ret ?: find_offsets(serial);
	return ret ? vm_read_failed(vm, ret, "the generations", err) : 0;
}

int serial_list_young(struct spaces *spaces, struct pause_count count, struct heap_listing *listing)
{
	const struct serial *serial = container_of(spaces, struct serial, spaces);
	struct mem *mem = spaces->gc.vm->mem;
	uint32_t collections = count.all - count.full;

	for (int i = 0; i < NR_YOUNG_SPACES; i++)
		TRY(spaces_add_young(spaces, i, count, listing));
	spaces_total_young(listing);
	/*
	 * The releases that keep this count take a young and a full collection in one pause as one.
	 */
	if (serial->statistics != UNKNOWN)
		TRY(mem_u32(mem,
			    spaces->generations[YOUNG] + serial->statistics + serial->invocations,
			    &collections));
	listing->generations[YOUNG].collections = collections;
	for (int i = YOUNG; i <= OLD; i++) {
		struct space *whole = &listing->generations[i].whole;
		uint64_t start_and_words[2];

		TRY(mem_read(mem, spaces->generations[i] + serial->reserved, start_and_words,
			     sizeof(start_and_words)));
		whole->start = start_and_words[0];
		whole->end = whole->start + 8 * start_and_words[1];
	}
	return 0;
}

static int list(struct spaces *spaces, struct pause_count count, struct heap_listing *listing)
{
	TRY(spaces_add_old(spaces, count, listing));
	return serial_list_young(spaces, count, listing);
}

static int serial_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			    struct error *err)
{
	(void)urgency;
	return spaces_list_heap(gc, list, listing, err);
}

/* Its second phase overwrites dead objects. */
static int open_alone(struct gc *gc, struct error *err)
{
	pauses_offer_markings(gc, &spaces_of(gc)->pauses, '1');
	return serial_open(gc, err);
}

static int serial_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	(void)old;
	return side_tables_add_cards(gc, tables);
}

const struct gc_backend gc_serial = {
	.name = "Serial",
	.vm_flag = "UseSerialGC",
	.size = sizeof(struct serial),
	.jdk8_managers = { "Copy", "MarkSweepCompact" },
	.open = open_alone,
	.counters = spaces_counters,
	.list_heap = serial_list_heap,
	.objects = spaces_objects,
	.verify = spaces_verify,
	.move_seq = spaces_move_seq,
	.follow = serial_follow,
	.side_tables = serial_side_tables,
};
