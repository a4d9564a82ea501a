#include "model/memory.h"

const struct memory_part_name memory_part_names[NR_MEMORY_PARTS] = {
	{ "heap", "Heap", "heap" },
	{ "direct", "Direct", "direct buffers" },
	{ "metaspace", "Metaspace", "metaspace" },
	{ "code_cache", "Code", "code cache" },
	{ "thread_stacks", "Stacks", "thread stacks" },
	{ "mapped_files", "Files", "mapped files" },
	{ "unexplained", "Unexplained", "unexplained" },
};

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
