/* The Parallel back end. */
#include "gc/side_tables.h"
#include "gc/spaces/spaces.h"

#define MAX_NUMA_NODES 1024

struct parallel {
	struct spaces spaces;
	uint64_t generations[MAX_GENERATIONS], memory[MAX_GENERATIONS], low, high;
	uint64_t space_size, array_items;
	bool numa;
};

static const struct vm_need heap_needs[] = {
	VM_NEED(struct parallel, generations[YOUNG], "ParallelScavengeHeap::_young_gen"),
	VM_NEED(struct parallel, generations[OLD], "ParallelScavengeHeap::_old_gen"),
	VM_NEED(struct parallel, memory[YOUNG], "PSYoungGen::_virtual_space"),
	VM_NEED(struct parallel, memory[OLD], "PSOldGen::_virtual_space"),
	VM_NEED(struct parallel, low, "PSVirtualSpace::_reserved_low_addr"),
	VM_NEED(struct parallel, high, "PSVirtualSpace::_reserved_high_addr"),
	VM_NEED(struct parallel, space_size, "sizeof MutableSpace"),
	VM_NEED(struct parallel, array_items, "GrowableArray<int>::_data"),
};

static const struct vm_need space_needs[] = {
	VM_NEED(struct spaces_layout, bottom, "MutableSpace::_bottom", "ImmutableSpace::_bottom"),
	VM_NEED(struct spaces_layout, top, "MutableSpace::_top"),
	VM_NEED(struct spaces_layout, end, "MutableSpace::_end", "ImmutableSpace::_end"),
	VM_NEED(struct spaces_layout, young_spaces[EDEN], "PSYoungGen::_eden_space"),
	VM_NEED(struct spaces_layout, young_spaces[FROM], "PSYoungGen::_from_space"),
	VM_NEED(struct spaces_layout, young_spaces[TO], "PSYoungGen::_to_space"),
	VM_NEED(struct spaces_layout, old_space, "PSOldGen::_object_space"),
};

static struct parallel *parallel_of(struct spaces *spaces)
{
	return container_of(spaces, struct parallel, spaces);
}

/*
 * The old generation's table of starts is not exported. It lies just before the pointer to the
 * space, or from JDK 25 a pointer to it does, and its last word is the biased address of its bytes.
 */
static int find_offsets(struct spaces *spaces)
{
	const struct vm *vm = spaces->gc.vm;
	vaddr_t bytes;

	if (vm->jdk > 21 && vm->jdk < 25)
		return 0;
	TRY(mem_u64(vm->mem, spaces->generations[OLD] + spaces->at.old_space - 8, &bytes));
	if (vm->jdk >= 25 && mem_u64(vm->mem, bytes + 8, &bytes) < 0)
		return 0;
	spaces->gc.offsets = offset_table_at(vm, bytes, 0);
	spaces->gc.offsets.forward = vm->jdk <= 21;
	return 0;
}

static int parallel_open(struct gc *gc, struct error *err)
{
	struct spaces *spaces = spaces_of(gc);
	struct parallel *parallel = parallel_of(spaces);
	const struct vm *vm = gc->vm;
	int ret;

	TRY(spaces_open(gc, err));
	/* Before JDK 15 it can use Serial's full collection instead of its own. */
	pauses_offer_markings(gc, &spaces->pauses, '1');
	TRY(vm_resolve(vm, heap_needs, parallel, err));
	TRY(vm_resolve(vm, space_needs, &spaces->at, err));
	parallel->numa = vm_flag_is_on(vm, "UseNUMA");
	ret = mem_records(vm->mem, parallel->generations, MAX_GENERATIONS, 0, spaces->generations,
			  sizeof(vaddr_t));
	ret = ret ?: find_offsets(spaces);
	return ret ? vm_read_failed(vm, ret, "the generations", err) : 0;
}

/*
 * None of this is exported. A NUMA eden's first field of its own is a GrowableArray of nodes, each
 * of which has its id and then its space.
 */
static int read_chunks(struct spaces *spaces, vaddr_t eden, struct extent chunks[MAX_NUMA_NODES])
{
	const struct vm *vm = spaces->gc.vm;
	vaddr_t array, items, node;
	uint32_t count;

	TRY(mem_u64(vm->mem, eden + parallel_of(spaces)->space_size, &array));
	TRY(mem_u32(vm->mem, array, &count));
	TRY(mem_u64(vm->mem, array + parallel_of(spaces)->array_items, &items));
	if (count > MAX_NUMA_NODES)
		return -EBADMSG;
	for (size_t i = 0; i < count; i++) {
		TRY(mem_u64(vm->mem, items + 8 * i, &node));
		TRY(spaces_follow(spaces, node + 8, &chunks[i]));
	}
	return (int)count;
}

/* Each node has a chunk with its own top, and what lies above that top is left from before. */
static int add_numa_eden(struct spaces *spaces, struct pause_count count,
			 struct heap_listing *listing)
{
	struct space *total = &listing->generations[YOUNG].spaces[EDEN];
	struct extent whole, chunks[MAX_NUMA_NODES];
	vaddr_t eden, start, reached;
	int chunk_count;

	TRY(mem_u64(spaces->gc.vm->mem, spaces->generations[YOUNG] + spaces->at.young_spaces[EDEN],
		    &eden));
	TRY(spaces_extent(spaces, eden, &whole));
	chunk_count = read_chunks(spaces, eden, chunks);
	TRY(chunk_count == -EFAULT ? -EBADMSG : chunk_count);
	*total = (struct space){ "eden", whole.bottom, whole.end,
				 .capacity = whole.end - whole.bottom };
	start = reached = whole.bottom;
	for (int i = 0; i < chunk_count; i++) {
		struct space chunk;

		if (chunks[i].bottom != reached)
			return -EBADMSG;
		reached = chunks[i].end;
		/* A full collection packs objects across the chunks' borders. */
		if (chunks[i].top == reached && i + 1 < chunk_count)
			continue;
		chunk = spaces_add(listing, "eden", YOUNG,
				   (struct extent){ start, chunks[i].top, reached }, count);
		total->used += chunk.used;
		total->largest_free = MAX(total->largest_free, chunk.largest_free);
		start = reached;
	}
	return reached == whole.end ? 0 : -EBADMSG;
}

static int list(struct spaces *spaces, struct pause_count count, struct heap_listing *listing)
{
	const struct parallel *parallel = parallel_of(spaces);
	struct mem *mem = spaces->gc.vm->mem;

	TRY(spaces_add_old(spaces, count, listing));
	for (int i = 0; i < NR_YOUNG_SPACES; i++)
		TRY(i == EDEN && parallel->numa ? add_numa_eden(spaces, count, listing) :
						  spaces_add_young(spaces, i, count, listing));
	spaces_total_young(listing);
	listing->generations[YOUNG].collections = count.all - count.full;
	for (int i = YOUNG; i <= OLD; i++) {
		vaddr_t memory;

		TRY(mem_u64(mem, spaces->generations[i] + parallel->memory[i], &memory));
		TRY(mem_u64(mem, memory + parallel->low, &listing->generations[i].whole.start));
		TRY(mem_u64(mem, memory + parallel->high, &listing->generations[i].whole.end));
	}
	return 0;
}

static int parallel_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			      struct error *err)
{
	(void)urgency;
	return spaces_list_heap(gc, list, listing, err);
}

/* It begins with the heap's start and its words, and then has the bits and their count. */
bool parallel_bitmap_read(struct gc *gc, struct parallel_bitmap *bitmap)
{
	enum { WORDS = 14, JDK8_ALLOCATOR_WORDS = 4 };
	const struct pauses *heap = &spaces_of(gc)->pauses;
	size_t bits = 2 + (gc->vm->jdk == 8 ? JDK8_ALLOCATOR_WORDS : 0);
	uint64_t words[WORDS];

	if (mem_read(gc->vm->mem, vm_find(gc->vm, "PSParallelCompact::_mark_bitmap"), words,
		     sizeof(words)) < 0 ||
	    words[0] != heap->heap_start || 8 * words[1] != heap->heap_end - heap->heap_start)
		return false;
	*bitmap = (struct parallel_bitmap){ words[bits], 0, words[bits + 1] };
	for (size_t i = bits + 2; i < WORDS; i++)
		if (words[i] == bitmap->bits + bitmap->count / 8)
			bitmap->end_bits = words[i];
	return true;
}

static int parallel_side_tables(struct gc *gc, struct address_range old, address_ranges *tables)
{
	struct parallel_bitmap bitmap;

	(void)old;
	if (!parallel_bitmap_read(gc, &bitmap))
		return -ENOTSUP;
	side_tables_add_bitmap(tables, bitmap.bits, bitmap.count, 0);
	side_tables_add_bitmap(tables, bitmap.end_bits, bitmap.count, 0);
	return side_tables_add_cards(gc, tables);
}

const struct gc_backend gc_parallel = {
	.name = "Parallel",
	.vm_flag = "UseParallelGC",
	.size = sizeof(struct parallel),
	.jdk8_managers = { "PS Scavenge", "PS MarkSweep" },
	.open = parallel_open,
	.counters = spaces_counters,
	.list_heap = parallel_list_heap,
	.objects = spaces_objects,
	.verify = spaces_verify,
	.move_seq = spaces_move_seq,
	.follow = parallel_follow,
	.side_tables = parallel_side_tables,
};
