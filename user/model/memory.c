#include "model/memory.h"

const struct memory_part_name memory_part_names[NR_MEMORY_PARTS] = {
	{ "heap", "Heap" },
	{ "direct", "Direct" },
	{ "metaspace", "Metaspace" },
	{ "code_cache", "Code" },
	{ "thread_stacks", "Stacks" },
	{ "mapped_files", "Files" },
	{ "unexplained", "Unexplained" },
};

const struct memory_part_name unexplained_part_names[NR_UNEXPLAINED_PARTS] = {
	{ "gc_tables", "GC tables" },
	{ "malloc_in_use", "malloc in use" },
	{ "malloc_free", "malloc free" },
	{ "other", "other" },
};

const char *const buffer_kind_names[NR_BUFFER_KINDS] = { "direct", "mapped" };

struct capture_memory memory_unknown(void)
{
	struct capture_memory memory;

	memset(&memory, 0xff, sizeof(memory));
	memory.present = true;
	return memory;
}

uint64_t memory_weight(const struct memory_figures *part)
{
	return part->resident != UNKNOWN ? part->resident : part->used;
}
