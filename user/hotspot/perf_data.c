#include "hotspot/perf_data.h"

#include "base/alloc.h"

#define MAX_PERF_BYTES (2 * MIB)

/* The format of the hsperfdata file, version 2. */
#define PROLOGUE_FIRST_ENTRY 24
struct perf_entry {
	uint32_t length, name_offset, vector_length, type_and_units, data_offset;
};

vaddr_t perf_data_find(const struct vm *vm, const char *name)
{
	size_t name_size = strlen(name) + 1;
	autofree uint8_t *copy = NULL;
	struct perf_entry entry;
	vaddr_t start, top;

	if (mem_u64(vm->mem, vm_find(vm, "PerfMemory::_start"), &start) < 0 ||
	    mem_u64(vm->mem, vm_find(vm, "PerfMemory::_top"), &top) < 0 ||
	    top - start < PROLOGUE_FIRST_ENTRY + 4 || top - start > MAX_PERF_BYTES)
		return 0;
	copy = xcalloc(top - start, 1);
	if (mem_read(vm->mem, start, copy, top - start) < 0)
		return 0;
	for (size_t at = load_u32(copy, PROLOGUE_FIRST_ENTRY); at + sizeof(entry) <= top - start;
	     at += entry.length) {
		memcpy(&entry, copy + at, sizeof(entry));
		if (entry.length < sizeof(entry) || entry.length > top - start - at)
			break;
		if (entry.name_offset + name_size <= entry.length &&
		    entry.data_offset < entry.length &&
		    !memcmp(copy + at + entry.name_offset, name, name_size))
			return start + at + entry.data_offset;
	}
	return 0;
}
