/* Where each release of ZGC keeps what lull reads. */
#include "gc/pauses.h"
#include "gc/zgc/generations.h"
#include "gc/zgc/zgc.h"

#define MAX_HEAP_OBJECT (64 * KIB)
#define MAX_PARTITIONS 1024
#define PER_NUMA_STRIDE 4096

/* In a ZGeneration. */
#define GENERATION_ID 8
#define GENERATION_ALLOCATOR 16
#define GENERATION_FORWARDINGS 40

#define NEED(member, ...) VM_NEED(struct z_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct z_layout, member, __VA_ARGS__)

#define COMMON_NEEDS(Z)                                                                            \
	NEED(heap, Z "CollectedHeap::_heap"), NEED(globals, Z "GlobalsForVMStructs::_instance_p"), \
		NEED(page_table, Z "Heap::_page_table", Z "Heap::_pagetable"),                     \
		NEED(page_map, Z "GranuleMapForPageTable::_map",                                   \
		     Z "AddressRangeMapForPageTable::_map"),                                       \
		NEED(good_mask, Z "GlobalsForVMStructs::_" Z "AddressGoodMask",                    \
		     "ZGlobalsForVMStructs::_ZPointerLoadGoodMask"),                               \
		NEED(page_size, "sizeof " Z "Page"), NEED(page_type, Z "Page::_type"),             \
		NEED(page_virtual, Z "Page::_virtual"), WANT(range_end, Z "VirtualMemory::_end"),  \
		WANT(range_size, Z "VirtualMemory::_size"),                                        \
		NEED(allocator, Z "Heap::_page_allocator")

#define FORWARDING_NEEDS(Z)                                                          \
	NEED(page_seqnum, Z "Page::_seqnum"), NEED(page_top, Z "Page::_top"),        \
		NEED(offset_mask, Z "GlobalsForVMStructs::_" Z "AddressOffsetMask"), \
		NEED(forwarding_size, "sizeof " Z "Forwarding"),                     \
		NEED(forwarding_length, Z "Forwarding::_entries"),                   \
		NEED(forwarding_refcount, Z "Forwarding::_ref_count"),               \
		NEED(max_capacity, Z "PageAllocator::_max_capacity"),                \
		NEED(capacity, Z "PageAllocator::_capacity", "ZPartition::_capacity")

#define SINGLE_NEEDS(Z)                                                    \
	COMMON_NEEDS(Z), FORWARDING_NEEDS(Z),                              \
		NEED(phase, Z "GlobalsForVMStructs::_" Z "GlobalPhase"),   \
		NEED(seqnum, Z "GlobalsForVMStructs::_" Z "GlobalSeqNum"), \
		NEED(forwarding_table, Z "Heap::_forwarding_table"),       \
		NEED(forwarding_map, Z "GranuleMapForForwarding::_map")

static const struct vm_need needs_11[] = {
	COMMON_NEEDS("Z"),
	NEED(offset_mask, "ZAddressOffsetMask"),
	NEED(phase, "ZGlobalsForVMStructs::_ZGlobalPhase"),
	WANT(seqnum, "ZGlobalSeqNum"),
	NEED(page_forwarding, "ZPage::_forwarding"),
	NEED(physical, "ZPageAllocator::_physical"),
	NEED(max_capacity, "ZPhysicalMemoryManager::_max_capacity"),
	NEED(capacity, "ZPhysicalMemoryManager::_capacity"),
};
static const struct vm_need needs_single[] = { SINGLE_NEEDS("Z") };
static const struct vm_need needs_single_x[] = { SINGLE_NEEDS("X") };
static const struct vm_need needs_generational[] = {
	COMMON_NEEDS("Z"),
	FORWARDING_NEEDS("Z"),
	WANT(partitions, "ZPageAllocator::_partitions"),
	WANT(partition_count, "ZNUMA::_count"),
};

static int resolve_variant(struct zgc *z, struct error *err)
{
	const struct vm *vm = z->gc.vm;
	struct z_layout *at = &z->at;

	memset(at, 0xff, sizeof(*at));
	z->x_names = vm_find(vm, "sizeof XHeap") != UNKNOWN && !vm_flag_is_on(vm, "ZGenerational");
	z->variant = Z_SINGLE;
	if (z->x_names)
		return vm_resolve(vm, needs_single_x, at, err);
	if (vm_find(vm, "ZHeap::_forwarding_table") != UNKNOWN && vm->jdk >= 17)
		return vm_resolve(vm, needs_single, at, err);
	if (vm->jdk >= 21) {
		z->variant = Z_GENERATIONAL;
		return vm_resolve(vm, needs_generational, at, err);
	}
	if (vm->jdk != 11)
		return vm_unknown_layout(vm, "ZGC", err);
	z->variant = Z_11;
	TRY(vm_resolve(vm, needs_11, at, err));
	if (at->seqnum == UNKNOWN)
		return fail(err, ENOTSUP,
			    "ZGC on JDK 11 cannot be read safely from a stripped libjvm.so; "
			    "install the "
			    "JDK's debug symbols");
	at->page_seqnum = 4;
	at->page_top = at->page_virtual + 16;
	at->page_refcount = at->page_forwarding - 8;
	return 0;
}

/* The exported structure holds the addresses of ZGC's global variables. */
static int global_address(const struct zgc *z, uint64_t member, vaddr_t *address)
{
	vaddr_t instance;

	TRY(mem_u64(z->gc.vm->mem, z->at.globals, &instance));
	return mem_u64(z->gc.vm->mem, instance + member, address);
}

static int widen_to_heap(const struct mapping *mapping, void *context)
{
	struct zgc *z = context;

	if (mapping->start - z->base <= z->gc.address_mask)
		z->granule_count =
			howmany(MIN(mapping->end - z->base, z->gc.address_mask), Z_GRANULE);
	return 0;
}

static int read_addresses(struct zgc *z)
{
	const struct vm *vm = z->gc.vm;
	struct z_generation *only = &z->generations[0];
	uint64_t mask = z->at.offset_mask, length = UINT64_MAX;
	vaddr_t table = z->heap + z->at.page_table;

	if (z->variant != Z_11) {
		TRY(global_address(z, z->at.offset_mask, &mask));
		TRY(mem_u64(vm->mem, mask, &mask));
		TRY(mem_u64(vm->mem, table, &length));
	}
	if (mask < GIB || mask >= 1ULL << 45)
		return -ERANGE;
	/*
	 * One generation maps its heap thrice. Outside marking the JVM uses the remapped mapping.
	 */
	z->base = z->gc.address_base = (mask + 1) << (z->variant == Z_GENERATIONAL ? 0 : 2);
	z->gc.address_mask = mask;
	/* The tables cover terabytes, of which the heap reserved a little at its start. */
	TRY(source_mappings(vm->source, widen_to_heap, z));
	z->granule_count = MIN(z->granule_count, length);
	TRY(global_address(z, z->at.good_mask, &z->gc.good_colours));
	TRY(mem_u64(vm->mem, table + z->at.page_map, &z->page_table));
	if (z->variant == Z_GENERATIONAL)
		return 0;
	z->generation_count = 1;
	TRY(global_address(z, z->at.phase, &only->phase));
	only->seqnum = z->at.seqnum;
	if (z->variant == Z_11)
		return 0;
	TRY(global_address(z, z->at.seqnum, &only->seqnum));
	return mem_u64(vm->mem, z->heap + z->at.forwarding_table + z->at.forwarding_map,
		       &only->forwardings);
}

/*
 * A seqnum begins at 1, and goes up just after the JVM has counted a collection. The old one goes
 * by the full ones.
 */
static struct z_seqnum_range seqnums_between(struct pause_count before, struct pause_count after,
					     bool is_old)
{
	return (struct z_seqnum_range){ MAX(is_old ? before.full : before.all, 1),
					(is_old ? after.full : after.all) + 1 };
}

/*
 * Both are embedded in the ZHeap, unexported. Each holds the allocator's and the page table's
 * address.
 */
static int find_generations(struct zgc *z)
{
	const struct vm *vm = z->gc.vm;
	size_t size = MIN(vm_find(vm, "sizeof ZHeap"), MAX_HEAP_OBJECT);
	autofree uint8_t *heap = xcalloc(size, 1);
	vaddr_t counts = vm->heap + vm_find(vm, "CollectedHeap::_total_collections");
	struct pause_count before, after;

	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ MEM_SPAN(counts, before),
					    { z->heap, heap, size },
					    MEM_SPAN(counts, after) },
		       3));
	for (size_t at = 0; at + GENERATION_FORWARDINGS + 8 <= size; at += 8) {
		bool is_old = heap[at + GENERATION_ID] & 1;
		struct z_generation *generation = &z->generations[is_old];
		struct z_generation_places places;

		if (load_u64(heap, at + GENERATION_ALLOCATOR) != z->heap + z->at.allocator ||
		    load_u64(heap, at + GENERATION_ALLOCATOR + 8) != z->heap + z->at.page_table)
			continue;
		if (generation->object)
			return -ERANGE;
		generation->object = z->heap + at;
		generation->forwardings = load_u64(heap, at + GENERATION_FORWARDINGS);
		if (!z_generation_place(heap + at, size - at, generation->object,
					seqnums_between(before, after, is_old), &places))
			return -ERANGE;
		generation->phase = generation->object + places.phase;
		generation->seqnum = generation->phase + 4;
		generation->promoted_pages = generation->object + places.promoted_pages;
		z->generation_count++;
	}
	return z->generation_count == 2 ? 0 : -ERANGE;
}

/* A medium page holds 8192 units of alignment. It is 1/32 of the heap, between 2 and 32 MB. */
static uint32_t medium_shift(const struct zgc *z)
{
	const struct vm *vm = z->gc.vm;
	uint64_t page_bytes = vm_flag(vm, "MaxHeapSize", VM_FLAG_SIZE) / 32;
	uint32_t shift;

	if (z->variant == Z_11)
		return 12;
	/* vmStructs has a constant of this name too, which is always 0. */
	if (mem_u32(vm->mem,
		    image_address(vm->libjvm, z->x_names ? "XObjectAlignmentMediumShift" :
							   "ZObjectAlignmentMediumShift"),
		    &shift) == 0 &&
	    shift >= 8 && shift <= 12)
		return shift;
	return 63 - __builtin_clzll(MIN(MAX(page_bytes, 2 * MIB), 32 * MIB)) - 13;
}

int z_layout_read(struct zgc *z, struct error *err)
{
	const struct vm *vm = z->gc.vm;
	struct z_layout *at = &z->at;
	int ret;

	TRY(resolve_variant(z, err));
	z->gc.generational = z->variant == Z_GENERATIONAL;
	z->gc.hides_pauses_from_usdt = true;
	z->heap = vm->heap + at->heap;
	z->medium_shift = medium_shift(z);
	/*
	 * Since ranges hold sizes, a page also has a pointer to its partitions before the live map.
	 */
	at->page_live_map = at->page_top + (at->range_size == UNKNOWN ? 8 : 16);
	at->forwarding_page = at->forwarding_length + 8;
	if (at->page_size > Z_MAX_RECORD || MIN(at->range_end, at->range_size) != 8 ||
	    MAX(MAX(at->page_type, at->page_seqnum), MAX(at->page_virtual, at->page_top)) > 64 ||
	    (z->variant == Z_11 ?
		     at->page_refcount > Z_MAX_RECORD - 24 :
		     MAX(at->forwarding_length, at->forwarding_refcount) > Z_MAX_RECORD - 16))
		return vm_unknown_layout(vm, "a ZGC page", err);
	ret = read_addresses(z);
	if (!ret && z->variant == Z_GENERATIONAL)
		ret = find_generations(z);
	if (ret == -ERANGE || (!ret && !z->granule_count))
		return vm_unknown_layout(vm, "ZGC's heap", err);
	return ret ? vm_read_failed(vm, ret, "ZGC's heap", err) : 0;
}

/*
 * A pause changes the good colour, the phase and the seqnum one after another. A state in which
 * they disagree could make every page look unmarked. With two generations, each relocation of one
 * flips a bit of the good colour's number; with one, markings alternate between two colours.
 */
static bool is_whole(const struct zgc *z, const struct z_state *state)
{
	struct z_cycle only = state->of[0];

	if (z->variant != Z_GENERATIONAL)
		return state->good == (z->gc.address_mask + 1)
					      << (only.phase == Z_RELOCATE ? 2 : ~only.seqnum & 1);
	for (size_t i = 0; i < z->generation_count; i++)
		if ((z_relocations(state->of[i]) ^ z_colour_number(state->good) >> i) & 1)
			return false;
	return true;
}

int z_state_read(const struct zgc *z, struct z_state *state)
{
	struct mem_span spans[2 * MAX_GENERATIONS + 1], *span = spans;

	*state = (struct z_state){ 0 };
	for (size_t i = 0; i < z->generation_count; i++) {
		*span++ = MEM_SPAN(z->generations[i].phase, state->of[i].phase);
		*span++ = MEM_SPAN(z->generations[i].seqnum, state->of[i].seqnum);
	}
	*span++ = MEM_SPAN(z->gc.good_colours, state->good);
	TRY(mem_gather(z->gc.vm->mem, spans, span - spans));
	return is_whole(z, state) ? 0 : -EBUSY;
}

int z_state_confirm(const struct zgc *z, const struct z_state *state, int result)
{
	struct z_state now;

	TRY(z_state_read(z, &now));
	return memcmp(&now, state, sizeof(now)) ? -EBUSY : result;
}

int z_capacity_read(const struct zgc *z, uint64_t *capacity, uint64_t *max_capacity)
{
	struct mem *mem = z->gc.vm->mem;
	const struct z_layout *at = &z->at;
	vaddr_t owner = z->heap + at->allocator + (z->variant == Z_11 ? at->physical : 0);
	uint32_t count = 1;

	TRY(mem_u64(mem, owner + at->max_capacity, max_capacity));
	if (at->partitions != UNKNOWN) {
		TRY(mem_u32(mem, at->partition_count, &count));
		TRY(mem_u64(mem, owner + at->partitions, &owner));
	}
	*capacity = 0;
	for (uint64_t i = 0, part; i < MIN(count, MAX_PARTITIONS); i++) {
		TRY(mem_u64(mem, owner + i * PER_NUMA_STRIDE + at->capacity, &part));
		*capacity += part;
	}
	return 0;
}
