/* The memory of the whole process. Sizes are bytes, and any may be UNKNOWN. */
#pragma once

#include "base/base.h"

enum memory_part {
	MEMORY_HEAP,
	MEMORY_DIRECT,
	MEMORY_METASPACE,
	MEMORY_CODE_CACHE,
	MEMORY_THREAD_STACKS,
	MEMORY_MAPPED_FILES,
	MEMORY_UNEXPLAINED, /* with every part whose own figure is unknown */
	NR_MEMORY_PARTS
};

enum buffer_kind { BUFFER_DIRECT, BUFFER_MAPPED, NR_BUFFER_KINDS };

extern const char *const buffer_kind_names[NR_BUFFER_KINDS];

struct memory_figures {
	uint64_t used, committed, resident;
};

/* What the resident bytes of MEMORY_UNEXPLAINED are. The last has those of any that is unknown. */
enum unexplained_part {
	UNEXPLAINED_GC_TABLES,
	UNEXPLAINED_MALLOC_IN_USE,
	UNEXPLAINED_MALLOC_FREE,
	UNEXPLAINED_OTHER,
	NR_UNEXPLAINED_PARTS
};

struct capture_memory {
	bool present; /* false in another tool's histogram, and then the rest means nothing */
	uint64_t rss; /* the sum of the parts' resident bytes */
	uint64_t rss_repeated; /* what the kernel's RSS has on top: more views of the same heap */
	uint64_t swap, cgroup_usage, cgroup_limit;
	struct memory_figures parts[NR_MEMORY_PARTS];
	struct {
		uint64_t used, committed;
	} class_space; /* within metaspace */
	uint64_t threads; /* that have the stacks */
	uint64_t unexplained[NR_UNEXPLAINED_PARTS];
	/* Of glibc, as mallinfo2() has it, and so with the direct buffers. */
	struct {
		uint64_t arenas, in_use, free, mapped;
	} malloc;
	/* Of buffers that a trace did not reach, and that are not freed yet. Else UNKNOWN. */
	uint64_t unreached_buffers[NR_BUFFER_KINDS];
};

struct memory_part_name {
	const char *key; /* in JSON */
	const char *heading;
};

extern const struct memory_part_name memory_part_names[NR_MEMORY_PARTS];

extern const struct memory_part_name unexplained_part_names[NR_UNEXPLAINED_PARTS];

/* Present, with every figure unknown. */
struct capture_memory memory_unknown(void);

/* Its resident bytes, or if those are unknown the nearest that it has. */
uint64_t memory_weight(const struct memory_figures *part);
