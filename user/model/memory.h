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

struct capture_memory {
	bool present; /* false in another tool's histogram, and then the rest means nothing */
	uint64_t rss; /* the sum of the parts' resident bytes */
	uint64_t rss_repeated; /* what the kernel's RSS has on top: more views of the same heap */
	uint64_t swap, cgroup_usage, cgroup_limit;
	struct memory_figures parts[NR_MEMORY_PARTS];
	struct {
		uint64_t used, committed;
	} class_space; /* within metaspace */
	/* Of buffers that a trace did not reach, and that are not freed yet. Else UNKNOWN. */
	uint64_t unreached_buffers[NR_BUFFER_KINDS];
};

struct memory_part_name {
	const char *key; /* in JSON */
	const char *heading;
};

extern const struct memory_part_name memory_part_names[NR_MEMORY_PARTS];

/* Present, with every figure unknown. */
struct capture_memory memory_unknown(void);

/* Its resident bytes, or if those are unknown the nearest that it has. */
uint64_t memory_weight(const struct memory_figures *part);
