/* No table exports the lock. Without symbols it is found by its name, among the globals. */
#include "hotspot/heap_lock.h"

#define NAME "Heap_lock"
#define MAX_GLOBALS_BYTES (4 * MIB)
/* Of the name in a lock on 8 and on 11, and of the pointer to it later. */
enum { NAME_ON_8 = 56, NAME_ON_11 = 49, NAME_POINTER = 96 };

/* Reading at random could touch memory that the JVM never has. */
static bool is_early_allocation(const struct vm *vm, vaddr_t address)
{
	return address % 8 == 0 &&
	       (image_contains(vm->libjvm, address) || address - (vm->heap - GIB) < 2 * GIB);
}

static bool is_heap_lock(const struct vm *vm, vaddr_t lock)
{
	vaddr_t at = lock + (vm->jdk == 8 ? NAME_ON_8 : NAME_ON_11);
	char name[sizeof(NAME)];

	if (!is_early_allocation(vm, lock))
		return false;
	if (vm->jdk > 11 &&
	    (mem_u64(vm->mem, lock + NAME_POINTER, &at) < 0 || !is_early_allocation(vm, at)))
		return false;
	return mem_read(vm->mem, at, name, sizeof(name)) == 0 && !memcmp(name, NAME, sizeof(name));
}

vaddr_t heap_lock_find(const struct vm *vm)
{
	vaddr_t start, end, words[MEM_PAGE / 8];

	if (mem_u64(vm->mem, vm_find(vm, NAME), words) == 0)
		return words[0];
	image_bss(vm->libjvm, &start, &end);
	for (vaddr_t at = start - start % MEM_PAGE; at < MIN(end, start + MAX_GLOBALS_BYTES);
	     at += MEM_PAGE) {
		if (mem_read(vm->mem, at, words, sizeof(words)) < 0)
			break;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (is_heap_lock(vm, words[i]))
				return words[i];
	}
	return 0;
}
