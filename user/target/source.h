/*
 * Where a target's memory and files come from. It is a running process or a core file.
 */
#pragma once

#include "base/error.h"
#include "target/mem.h"
#include "target/thread_sample.h"

enum source_state { SOURCE_RUNNING, SOURCE_STOPPED, SOURCE_GONE };

struct mapping {
	vaddr_t start, end;
	uint64_t offset, inode;
	bool is_readable, is_writable, is_shared;
	const char *path; /* as the process sees it, without " (deleted)"; "" if anonymous */
};

/* Takes " (deleted)" off a path as the kernel gives it. */
void mapping_path_trim(char *path);

typedef int mapping_visitor(const struct mapping *mapping, void *context);

struct source {
	struct mem mem;
	const struct source_ops *ops;
	int pid;
	/* These only of a core, which has the registers of all its threads. */
	const char *file_name;
	uint64_t saved_ns; /* since 1970, or UNKNOWN */
	vaddr_t aborted_sp; /* of the thread that got SIGABRT, or 0 */
};

/* The functions below give their contracts. */
struct source_ops {
	enum source_state (*state)(const struct source *source);
	uint64_t (*cpu_ns)(const struct source *source);
	int (*mappings)(const struct source *source, mapping_visitor *visit, void *context);
	int (*open_path)(const struct source *source, const char *path);
	int (*open_mapped)(const struct source *source, const struct mapping *mapping);
	bool (*is_resident)(struct source *source, vaddr_t address);
	void (*close)(struct source *source);
	void (*sample_threads)(struct source *source, const struct sample_request *request);
	void (*stack_pointers)(const struct source *source, address_list *pointers);
};

/* A process that has begun to exit is gone. */
static inline enum source_state source_state(const struct source *source)
{
	return source->ops->state(source);
}

/* CPU time of all its threads: while this stands still, so does its memory. UNKNOWN once gone. */
static inline uint64_t source_cpu_ns(const struct source *source)
{
	return source->ops->cpu_ns(source);
}

/* Visits mappings in address order until `visit` returns non-zero, and returns that value. */
must_check static inline int source_mappings(const struct source *source, mapping_visitor *visit,
					     void *context)
{
	return source->ops->mappings(source, visit, context);
}

/*
 * Opens, read-only, a regular file by its path in the target's root. The path cannot lead out of
 * that root, or to a FIFO, a device or a file of procfs or sysfs. Returns a descriptor or a
 * negative errno.
 */
must_check static inline int source_open_path(const struct source *source, const char *path)
{
	return source->ops->open_path(source, path);
}

/* Opens the very file that is mapped, even if it was deleted or replaced since. */
must_check static inline int source_open_mapped(const struct source *source,
						const struct mapping *mapping)
{
	return source->ops->open_mapped(source, mapping);
}

/* Whether the page is in memory, without bringing it in. False if unknown. One thread at a time. */
static inline bool source_is_resident(struct source *source, vaddr_t address)
{
	return source->ops->is_resident(source, address);
}

/* Takes the samples that it can. */
static inline void source_sample_threads(struct source *source,
					 const struct sample_request *request)
{
	source->ops->sample_threads(source, request);
}

/* Adds those of all threads that are not running. */
static inline void source_stack_pointers(const struct source *source, address_list *pointers)
{
	source->ops->stack_pointers(source, pointers);
}

static inline void source_close(struct source *source)
{
	if (source)
		source->ops->close(source);
}

/* Words a failed read of `what` for the user, and returns `code` or a truer one. */
int source_read_failed(const struct source *source, int code, const char *what, struct error *err);
