/* G1's table of regions. */
#include "gc/g1/g1.h"

#define MAX_REGIONS (1 << 18)

#define REGION(field) "G1HeapRegion::" field, "HeapRegion::" field
#define REGION_TYPE(name) "G1HeapRegionType::" name, "HeapRegionType::" name

static const struct vm_need g1_needs[] = {
	VM_NEED(struct g1_layout, manager, "G1CollectedHeap::_hrm"),
	VM_NEED(struct g1_layout, table, "G1HeapRegionManager::_regions",
		"HeapRegionManager::_regions"),
	VM_NEED(struct g1_layout, table_base, "G1HeapRegionTable::_base"),
	VM_NEED(struct g1_layout, table_length, "G1HeapRegionTable::_length"),
	VM_NEED(struct g1_layout, grain, REGION("GrainBytes")),
	VM_NEED(struct g1_layout, record_size, "sizeof G1HeapRegion", "sizeof HeapRegion"),
	VM_NEED(struct g1_layout, bottom, REGION("_bottom"), "Space::_bottom"),
	VM_NEED(struct g1_layout, top, REGION("_top"), "G1ContiguousSpace::_top",
		"G1OffsetTableContigSpace::_top"),
	VM_WANT(struct g1_layout, tag, REGION("_type")),
	VM_WANT(struct g1_layout, starts_humongous, REGION_TYPE("StartsHumongousTag")),
	VM_WANT(struct g1_layout, old_mask, REGION_TYPE("OldMask")),
	VM_WANT(struct g1_layout, archive_mask, REGION_TYPE("ArchiveMask")),
	VM_NEED(struct g1_layout, monitoring, "G1CollectedHeap::_monitoring_support",
		"G1CollectedHeap::_g1mm"),
	VM_NEED(struct g1_layout, eden_committed, "G1MonitoringSupport::_eden_space_committed",
		"G1MonitoringSupport::_eden_committed"),
	VM_NEED(struct g1_layout, survivor_committed,
		"G1MonitoringSupport::_survivor_space_committed",
		"G1MonitoringSupport::_survivor_committed"),
	VM_NEED(struct g1_layout, old_committed, "G1MonitoringSupport::_old_gen_committed",
		"G1MonitoringSupport::_old_committed"),
};

enum g1_kind g1_kind_of(const struct g1 *g1, const uint8_t *record)
{
	uint32_t tag = load_u32(record, g1->at.tag);

	if (tag < 4)
		return (const enum g1_kind[]){ G1_FREE, G1_BAD, G1_EDEN, G1_SURVIVOR }[tag];
	if (tag - g1->at.starts_humongous < 2)
		return tag == g1->at.starts_humongous ? G1_HUMONGOUS : G1_CONTINUED;
	if (tag == g1->at.old_mask)
		return G1_OLD;
	/* An open archive region is marked like an old one; all in a closed one counts as alive. */
	if (g1->at.archive_mask != UNKNOWN && tag & g1->at.archive_mask)
		return tag & 1 ? G1_ARCHIVE : G1_OLD;
	return G1_BAD;
}

int g1_table_read(struct g1 *g1)
{
	struct mem *mem = g1->gc.vm->mem;
	struct g1_table *table = &g1->table;
	vaddr_t base, *objects = table->objects.items;

	TRY(mem_u64(mem, g1->gc.vm->heap + g1->at.manager + g1->at.table + g1->at.table_base,
		    &base));
	TRY(mem_read(mem, base, objects, g1->region_count * sizeof(*objects)));
	for (size_t first = 0, end; first < g1->region_count; first = end + 1) {
		for (end = first; end < g1->region_count && objects[end];)
			end++;
		TRY(mem_records(mem, objects + first, end - first, 0,
				table->records + first * g1->at.record_size, g1->at.record_size));
	}
	return 0;
}

static bool holds_index_then_tag(struct g1 *g1, uint64_t column)
{
	g1->at.tag = column + 8;
	for (size_t i = 0; i < g1->region_count; i++)
		if (g1->table.objects.items[i] && (load_u32(g1_record(g1, i), column) != i ||
						   g1_kind_of(g1, g1_record(g1, i)) == G1_BAD))
			return false;
	return true;
}

/* JDK 8 does not export a region's tag. It lies 8 bytes after the region's index. */
static bool infer_tag(struct g1 *g1)
{
	g1->at.starts_humongous = 4;
	g1->at.old_mask = 8;
	for (uint64_t column = 0; column + 12 <= g1->at.record_size; column += 4)
		if (holds_index_then_tag(g1, column))
			return true;
	return false;
}

int g1_table_open(struct g1 *g1, struct error *err)
{
	const struct vm *vm = g1->gc.vm;
	struct g1_layout *at = &g1->at;
	uint64_t count;
	int ret;

	TRY(vm_resolve(vm, g1_needs, at, err));
	ret = mem_u64(vm->mem, at->grain, &g1->region_bytes);
	ret = ret   ?:
		      mem_u64(vm->mem, vm->heap + at->manager + at->table + at->table_length,
			      &count);
	if (ret < 0)
		return vm_read_failed(vm, ret, "G1's regions", err);
	if (count > MAX_REGIONS || g1->region_bytes < MIB || g1->region_bytes > GIB ||
	    !powerof2(g1->region_bytes) || g1_bottom(g1, count) != g1->pauses.heap_end ||
	    at->record_size > G1_MAX_RECORD || at->record_size < 8 ||
	    MAX(at->top, at->bottom) > at->record_size - 8 ||
	    (at->tag != UNKNOWN && at->tag > at->record_size - 4))
		return vm_unknown_layout(vm, "G1's table of regions", err);
	g1->region_count = count;
	g1->table.objects.items = xcalloc(count, sizeof(vaddr_t));
	g1->table.records = xcalloc(count, at->record_size);
	g1->seen = xcalloc(count, sizeof(*g1->seen));
	if (at->tag != UNKNOWN)
		return 0;
	ret = g1_table_read(g1);
	if (ret < 0)
		return vm_read_failed(vm, ret, "G1's regions", err);
	return infer_tag(g1) ? 0 : vm_unknown_layout(vm, "the tag of a G1 region", err);
}
