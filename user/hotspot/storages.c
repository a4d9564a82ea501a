#include "hotspot/storages.h"

#define MAX_BLOCKS (1 << 20)
#define MAX_REPEATS 4096
#define MAX_GLOBALS_BYTES (4 * MIB)

/* A storage has its name and an array of blocks. A block is 64 slots, and then which are in use. */
enum { NAME = 0, ARRAY = 8, COUNT = 8, BLOCKS = 24, IN_USE = 64 * 8 };

void storage_list_slots(const struct vm *vm, vaddr_t storage, address_list *slots)
{
	vaddr_t array = vm_follow(vm, storage, ARRAY);
	uint64_t count = MIN(vm_follow(vm, array, COUNT), MAX_BLOCKS);
	/* Blocks do not overlap, so there are no more slots than the target has memory for. */
	automap struct map seen = { 0 };

	for (uint64_t i = 0; i < count; i++) {
		vaddr_t block = vm_follow(vm, array, BLOCKS + 8 * i);

		/* A block that is removed under the walk moves another, which is then met twice. */
		if (!block || i - seen.len > MAX_REPEATS)
			break;
		if ((*map_at(&seen, block / IN_USE + 1))++)
			continue;
		for (uint64_t used = vm_follow(vm, block, IN_USE); used; used &= used - 1)
			vec_push(slots, block + 8ULL * __builtin_ctzll(used));
	}
}

enum storage_kind { NO_STORAGE, STRONG, WEAK };

/* All are made at the start, one after another. Reading at random could touch unused memory. */
static enum storage_kind kind_of(const struct vm *vm, vaddr_t storage, vaddr_t neighbour)
{
	char name[64];

	if (storage - (neighbour - GIB) > 2 * GIB || !vm_follow(vm, storage, ARRAY) ||
	    mem_string(vm->mem, vm_follow(vm, storage, NAME), name, sizeof(name)) < 0 ||
	    name[0] < 'A' || name[0] > 'Z')
		return NO_STORAGE;
	return strcasestr(name, "weak") ? WEAK : STRONG;
}

/* The strong ones end at the first weak one after this. */
static vaddr_t array_around(const struct vm *vm, vaddr_t member, vaddr_t strong_storage)
{
	vaddr_t end = member;

	while (end < member + 8ULL * STRONG_STORAGES &&
	       kind_of(vm, vm_follow(vm, end, 0), strong_storage) == STRONG)
		end += 8;
	if (kind_of(vm, vm_follow(vm, end, 0), strong_storage) != WEAK)
		return UNKNOWN;
	for (vaddr_t at = end - 8ULL * STRONG_STORAGES; at < member; at += 8)
		if (kind_of(vm, vm_follow(vm, at, 0), strong_storage) != STRONG)
			return UNKNOWN;
	return end - 8ULL * STRONG_STORAGES;
}

vaddr_t storages_find(const struct vm *vm, vaddr_t strong_storage)
{
	vaddr_t start, end, words[MEM_PAGE / 8], found = UNKNOWN;

	image_bss(vm->libjvm, &start, &end);
	for (vaddr_t at = start - start % MEM_PAGE;
	     strong_storage && found == UNKNOWN && at < MIN(end, start + MAX_GLOBALS_BYTES) &&
	     mem_read(vm->mem, at, words, sizeof(words)) == 0;
	     at += MEM_PAGE)
		for (size_t i = 0; found == UNKNOWN && i < ARRAY_SIZE(words); i++)
			if (words[i] == strong_storage)
				found = array_around(vm, at + 8 * i, strong_storage);
	return found;
}
