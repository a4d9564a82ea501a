/*
 * Nearly every JVM unloads a few LambdaForm classes, which hold only static code. The log that it
 * keeps for crash reports names the last 20 classes that it unloaded.
 */
#include "hotspot/unloading.h"

#define MAX_LOGGED 2000

struct logged {
	double time;
	vaddr_t thread, text_address;
	char text[256];
};

/* Nothing of the log is exported. Each of its entries points to its own text. */
static bool read_entry(const struct vm *vm, vaddr_t entries, uint64_t index, struct logged *entry)
{
	vaddr_t at = entries + index * sizeof(*entry);

	return mem_read(vm->mem, at, entry, sizeof(*entry)) == 0 &&
	       entry->text_address == at + offsetof(struct logged, text);
}

static vaddr_t find_entries(const struct vm *vm)
{
	vaddr_t log, words[32];
	struct logged entry;

	if (mem_u64(vm->mem, vm_find(vm, "Events::_class_unloading"), &log) < 0 ||
	    mem_read(vm->mem, log, words, sizeof(words)) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (read_entry(vm, words[i], 0, &entry))
			return words[i];
	return 0;
}

bool unloading_left_no_objects(const struct vm *vm, uint64_t count)
{
	vaddr_t entries;

	if (!count || !vm_flag_is_on(vm, "ClassUnloading"))
		return true;
	if (count > MIN(vm_flag(vm, "LogEventsBufferEntries", VM_FLAG_INT), MAX_LOGGED))
		return false;
	entries = find_entries(vm);
	for (uint64_t i = 0; i < count; i++) {
		struct logged entry;

		if (!read_entry(vm, entries, i, &entry))
			return false;
		entry.text[sizeof(entry.text) - 1] = 0;
		if (!strstr(entry.text, " 'java/lang/invoke/LambdaForm$"))
			return false;
	}
	return true;
}
