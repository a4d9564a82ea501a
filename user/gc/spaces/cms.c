/*
 * The CMS back end. Its old objects never move but in a full collection. A sweep makes free chunks
 * of the dead ones and joins neighbouring chunks, so that nothing known of the space outlasts it.
 */
#include "gc/spaces/cms.h"
#include "gc/side_tables.h"

#define MAX_COLLECTOR_BYTES (4 * KIB)
#define FREE_CHUNK_BYTES 24

#define SPACE(field) "CompactibleFreeListSpace::" field
#define LIST "AdaptiveFreeList<FreeChunk>"

static const struct vm_need cms_needs[] = {
	VM_NEED(struct cms_layout, space, "ConcurrentMarkSweepGeneration::_cmsSpace"),
	VM_NEED(struct cms_layout, collector, SPACE("_collector")),
	VM_NEED(struct cms_layout, collector_size, "sizeof CMSCollector"),
	VM_NEED(struct cms_layout, bitmap, "CMSCollector::_markBitMap"),
	VM_NEED(struct cms_layout, bitmap_memory, "CMSBitMap::_virtual_space"),
	VM_NEED(struct cms_layout, memory_start, "VirtualSpace::_low_boundary"),
	VM_NEED(struct cms_layout, tree, SPACE("_dictionary")),
	VM_NEED(struct cms_layout, tree_words, "AFLBinaryTreeDictionary::_total_size"),
	VM_NEED(struct cms_layout, lists, SPACE("_indexedFreeList[0]")),
	VM_NEED(struct cms_layout, list_size, "sizeof " LIST),
	VM_NEED(struct cms_layout, list_count, LIST "::_count"),
	VM_NEED(struct cms_layout, list_words, LIST "::_size"),
	VM_NEED(struct cms_layout, linear, SPACE("_smallLinearAllocBlock")),
	VM_NEED(struct cms_layout, linear_words, "LinearAllocBlock::_word_size"),
};

/* An elapsedTimer. */
struct timer {
	uint64_t elapsed, started;
	uint8_t running;
};

/*
 * No table tells whether a sweep is on, but the timer that runs during each does. It lies just
 * before a pair of running averages, which are found by their weight and their padding.
 */
static vaddr_t find_sweep_timer(const struct vm *vm, vaddr_t collector, size_t size)
{
	enum { WEIGHT = 8, PADDING = 28, AVERAGE_BYTES = 32 };
	uint64_t weight = vm_flag(vm, "CMS_SweepWeight", VM_FLAG_INT);
	uint64_t padding = vm_flag(vm, "CMS_SweepPadding", VM_FLAG_INT);
	uint8_t copy[MAX_COLLECTOR_BYTES];

	if (size > sizeof(copy) || mem_read(vm->mem, collector, copy, size) < 0)
		return 0;
	for (size_t at = sizeof(struct timer); at + 2ULL * AVERAGE_BYTES <= size; at += 8) {
		const uint8_t *first = copy + at, *second = first + AVERAGE_BYTES;

		if (load_u32(first, WEIGHT) == weight && load_u32(first, PADDING) == padding &&
		    load_u32(second, WEIGHT) == weight && load_u32(second, PADDING) == padding)
			return collector + at - sizeof(struct timer);
	}
	return 0;
}

static int find_parts(struct cms *cms)
{
	const struct spaces *spaces = &cms->serial.spaces;
	const struct vm *vm = spaces->gc.vm;
	const struct cms_layout *at = &cms->at;
	vaddr_t collector;

	TRY(mem_u64(vm->mem, spaces->generations[OLD] + at->space, &cms->space));
	TRY(mem_u64(vm->mem, cms->space + at->collector, &collector));
	cms->sweep_timer = find_sweep_timer(vm, collector, at->collector_size);
	cms->min_block = align_up(FREE_CHUNK_BYTES, vm->layout.alignment);
	TRY(mem_u64(vm->mem, cms->space + spaces->at.bottom, &cms->marks_start));
	return mem_u64(vm->mem, collector + at->bitmap + at->bitmap_memory + at->memory_start,
		       &cms->mark_bits);
}

static int cms_open(struct gc *gc, struct error *err)
{
	struct cms *cms = cms_of(gc);
	int ret;

	gc->hides_pauses_from_usdt = true;
	TRY(serial_open(gc, err));
	TRY(vm_resolve(gc->vm, cms_needs, &cms->at, err));
	ret = find_parts(cms);
	if (ret < 0)
		return vm_read_failed(gc->vm, ret, "CMS's old space", err);
	return cms->sweep_timer ? 0 : vm_unknown_layout(gc->vm, "CMS's sweep timer", err);
}

/* Changes with each compaction, and as each sweep starts and ends. Returns 1 during a sweep. */
static int read_stamp(const struct cms *cms, struct pause_count count, uint64_t *stamp)
{
	struct timer sweep;

	TRY(mem_read(cms->serial.spaces.gc.vm->mem, cms->sweep_timer, &sweep, sizeof(sweep)));
	*stamp = hash_mix(hash_mix(hash_mix(count.full, sweep.started), sweep.elapsed),
			  sweep.running);
	return sweep.running != 0;
}

static int read_end(const struct cms *cms, vaddr_t *end)
{
	const struct spaces *spaces = &cms->serial.spaces;

	return mem_u64(spaces->gc.vm->mem, cms->space + spaces->at.end, end);
}

static int list(struct spaces *spaces, struct pause_count count, struct heap_listing *listing)
{
	const struct cms *cms = cms_of(&spaces->gc);
	struct generation *old = &listing->generations[OLD];
	struct region region = { .start = cms->marks_start,
				 .handle = count.all,
				 .kind = "old",
				 .generation = OLD,
				 .has_hidden_dead = true,
				 .min_block = cms->min_block };

	TRY(read_stamp(cms, count, &region.stamp));
	TRY(read_end(cms, &region.end));
	if (region.start < spaces->pauses.heap_start || region.end < region.start ||
	    region.end > spaces->pauses.heap_end)
		return -EBADMSG;
	region.top = region.end;
	vec_push(&listing->regions, region);
	*old = (struct generation){ { "old", region.start, region.end,
				      .capacity = region.end - region.start },
				    count.full };
	TRY(cms_measure(cms, &old->whole));
	return serial_list_young(spaces, count, listing);
}

static int cms_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			 struct error *err)
{
	uint64_t unused;
	int sweeping;

	TRY(spaces_list_heap(gc, list, listing, err));
	/* Between any two steps of a sweep the space is whole, so a stopped JVM can be read. */
	sweeping = read_stamp(cms_of(gc), (struct pause_count){ 0 }, &unused);
	TRY(sweeping);
	return sweeping && urgency != FROZEN ? -EBUSY : 0;
}

static int cms_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	struct pause_count count;
	uint64_t stamp;

	if (region->generation == YOUNG)
		return spaces_verify(gc, region, guard);
	TRY(pauses_quiet(gc->vm, &spaces_of(gc)->pauses, &count));
	TRY(read_stamp(cms_of(gc), count, &stamp));
	return stamp == region->stamp ? 0 : -ESTALE;
}

static int cms_objects(struct gc *gc, const struct region *region, enum urgency urgency,
		       struct object_map *map)
{
	(void)urgency;
	return cms_verify(gc, region, map->guard);
}

static int cms_verify_free_blocks(struct gc *gc, const struct region *region)
{
	struct pause_count count;
	vaddr_t end;

	TRY(pauses_peek(gc->vm, &spaces_of(gc)->pauses, &count));
	TRY(read_end(cms_of(gc), &end));
	return count.all == region->handle && end == region->end ? 0 : -ESTALE;
}

static int cms_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	side_tables_add_bitmap(tables, cms_of(gc)->mark_bits, old.end - old.start, 3);
	return side_tables_add_cards(gc, tables);
}

const struct gc_backend gc_cms = {
	.name = "CMS",
	.vm_flag = "UseConcMarkSweepGC",
	.size = sizeof(struct cms),
	.jdk8_managers = { "ParNew", "ConcurrentMarkSweep" },
	.untimed_name = "CMS Concurrent Sweep",
	.open = cms_open,
	.counters = spaces_counters,
	.list_heap = cms_list_heap,
	.objects = cms_objects,
	.verify = cms_verify,
	.free_block = cms_free_block,
	.verify_free_blocks = cms_verify_free_blocks,
	.move_seq = spaces_move_seq,
	.follow = cms_follow,
	.side_tables = cms_side_tables,
};
