#include "hotspot/areas.h"

#include "hotspot/threads.h"

#define MAX_CODE_HEAPS 8

/* For a base that a size follows. */
struct reservation {
	vaddr_t base;
	uint64_t size;
};

int areas_of_heap(const struct vm *vm, area_list *areas)
{
	uint64_t offset = vm_find(vm, "CollectedHeap::_reserved");
	struct reservation words;

	if (offset == UNKNOWN)
		return -ENOTSUP;
	TRY(mem_read(vm->mem, vm->heap + offset, &words, sizeof(words)));
	vec_push(areas, (struct area){ words.base, words.base + 8 * words.size, AREA_HEAP });
	return 0;
}

struct code_layout {
	uint64_t heaps, only_heap, length, data, size, memory, segment_shift, low, high, end;
};

static const struct vm_need code_needs[] = {
	VM_WANT(struct code_layout, heaps, "CodeCache::_heaps"),
	VM_WANT(struct code_layout, only_heap, "CodeCache::_heap"),
	VM_NEED(struct code_layout, length, "GrowableArrayBase::_len",
		"GenericGrowableArray::_len"),
	VM_NEED(struct code_layout, data, "GrowableArray<int>::_data"),
	VM_NEED(struct code_layout, size, "sizeof CodeHeap"),
	VM_NEED(struct code_layout, memory, "CodeHeap::_memory"),
	VM_NEED(struct code_layout, segment_shift, "CodeHeap::_log2_segment_size"),
	VM_NEED(struct code_layout, low, "VirtualSpace::_low_boundary"),
	VM_NEED(struct code_layout, high, "VirtualSpace::_high"),
	VM_NEED(struct code_layout, end, "VirtualSpace::_high_boundary"),
};

/*
 * Not exported: after the segment size come the count of segments ever used, the free list, in a
 * larger CodeHeap a second pointer into that list, and the count of free segments.
 */
static int add_code_heap(const struct vm *vm, const struct code_layout *at, vaddr_t heap,
			 area_list *areas, uint64_t *used)
{
	vaddr_t counts = heap + at->segment_shift, space = heap + at->memory, low, high, end;
	uint64_t free_at = at->size - at->segment_shift >= 88 ? 32 : 24, taken, freed;
	uint32_t shift;

	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){
			       MEM_SPAN(counts, shift), MEM_SPAN(counts + free_at, freed),
			       MEM_SPAN(counts + 8, taken), MEM_SPAN(space + at->low, low),
			       MEM_SPAN(space + at->high, high), MEM_SPAN(space + at->end, end) },
		       6));
	vec_push(areas, (struct area){ low, end, AREA_CODE });
	if (shift > 16 || freed > taken || taken > (high - low) >> shift)
		*used = UNKNOWN;
	if (*used != UNKNOWN)
		*used += (taken - freed) << shift;
	return 0;
}

int areas_of_code(const struct vm *vm, area_list *areas, uint64_t *used)
{
	struct code_layout at;
	struct error unused;
	uint32_t count = 1;
	vaddr_t array, heap;

	*used = 0;
	TRY(vm_resolve(vm, code_needs, &at, &unused));
	array = at.only_heap;
	if (at.heaps != UNKNOWN) {
		TRY(mem_u64(vm->mem, at.heaps, &array));
		TRY(mem_u32(vm->mem, array + at.length, &count));
		TRY(mem_u64(vm->mem, array + at.data, &array));
	}
	if (count > MAX_CODE_HEAPS)
		return -E2BIG;
	for (uint64_t i = 0; i < count; i++) {
		TRY(mem_u64(vm->mem, array + 8 * i, &heap));
		TRY(add_code_heap(vm, &at, heap, areas, used));
	}
	return 0;
}

int areas_of_stacks(const struct vm *vm, area_list *areas)
{
	uint64_t base_at = vm_find(vm, "JavaThread::_stack_base");
	autovec address_list threads = { 0 }, again = { 0 };
	autofree struct reservation *stacks = NULL;
	automap struct map alive = { 0 };

	if (base_at == UNKNOWN || vm_find(vm, "JavaThread::_stack_size") != base_at + 8)
		return -ENOTSUP;
	TRY(threads_list(vm, &threads));
	stacks = xcalloc(threads.len, sizeof(*stacks));
	if (mem_records(vm->mem, threads.items, threads.len, base_at, stacks, sizeof(*stacks)) < 0)
		return -E_CHANGED;
	/* What was read of a thread that has ended since may be anything. */
	TRY(threads_list(vm, &again));
	vec_for_each(thread, &again)
		map_at(&alive, *thread | 1);
	for (size_t i = 0; i < threads.len; i++)
		if (map_find(&alive, threads.items[i] | 1))
			vec_push(areas,
				 (struct area){ stacks[i].base - stacks[i].size, stacks[i].base,
						AREA_STACK, threads.items[i] });
	return 0;
}
