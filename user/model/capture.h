/*
 * One capture of a heap: what a scan fills in and export/ reads. Sizes are bytes. Any figure may be
 * UNKNOWN unless it counts objects. Strings are owned, and names from the target are in the JVM's
 * modified UTF-8 with any bytes at all in them.
 */
#pragma once

#include "base/range.h"
#include "model/jvm_info.h"
#include "model/memory.h"
#include "model/notes.h"
#include "model/waste.h"

struct interval {
	uint64_t low, high;
};

struct capture_class {
	char *name; /* as jcmd prints it: "[Ljava.lang.String;" */
	uint64_t instances, bytes;
	struct interval instances_ci95, bytes_ci95; /* only in a sample */
	vaddr_t address; /* of its Klass; not saved */
};

/* The part of one class that lies in a generation, an age or a lock state. */
struct class_share {
	uint32_t class; /* index into capture.classes */
	uint64_t instances, bytes;
};

/* Largest first. */
typedef VEC(struct class_share) class_shares;

int class_share_largest_first(const void *left, const void *right);

struct class_share class_shares_sum(const class_shares *shares);

/* What a generation and each of its spaces have in common. */
struct capture_space {
	char *name;
	vaddr_t start, end; /* the reserved range; the heap's where regions have no fixed place */
	uint64_t used, capacity, free, largest_free;
};

struct capture_generation {
	struct capture_space whole; /* "young", "old", or "heap" if there is only one */
	uint64_t collections;
	VEC(struct capture_space) spaces;
	class_shares classes;
};

struct capture_region {
	vaddr_t start, end, top;
	char *kind; /* "eden", "old", "humongous"; on ZGC "small", "medium", "large" */
	uint32_t generation; /* index into capture.generations, or NO_INDEX in a loaded one */
	uint64_t live_bytes; /* objects and fillers */
	address_ranges ranges; /* only if capture.has_ranges */
	/* ZGC only; elsewhere state is NULL and the figures mean nothing. */
	char *state; /* "allocating", "relocatable" or "relocating" */
	uint64_t seqnum;
	bool has_refcount;
	int64_t refcount;
};

/* The objects of one age or in one lock state. */
struct capture_group {
	char *name;
	uint64_t instances, bytes;
	class_shares classes;
};

typedef VEC(struct capture_group) capture_groups;

#define BOOTSTRAP_LOADER "(bootstrap)"
#define MAX_REPEATED_CLASSES 100

/* A name that several loaders of one group have each defined. */
struct repeated_class {
	char *name;
	uint64_t copies;
};

/* The class loaders of one class. */
struct loader_group {
	char *name; /* of that class, as jcmd prints it; or BOOTSTRAP_LOADER */
	uint64_t loaders, defined; /* classes, without those of arrays */
	uint64_t metaspace, metaspace_used; /* the first is what is committed for them */
	uint64_t retained_bytes; /* what the loaders keep alive; UNKNOWN without --live */
	class_shares classes; /* those of them that have objects */
	VEC(struct repeated_class) repeated; /* most copies first */
};

typedef VEC(struct loader_group) loader_groups;

void loader_groups_sort(loader_groups *groups);
void loader_groups_free(loader_groups *groups);

enum capture_source { SOURCE_JVM, SOURCE_HPROF, SOURCE_CORE, NR_CAPTURE_SOURCES };

/* As in JSON, and for a person. NULL for the first. */
extern const char *const capture_source_keys[NR_CAPTURE_SOURCES],
	*const capture_source_names[NR_CAPTURE_SOURCES];

struct capture_quality {
	char *clock; /* "uprobe", "usdt" or "poll"; NULL unless a running JVM was read */
	/* "present", "reachable", "sampled", "allocated" or "surviving"; NULL in a histogram. */
	char *scope;
	bool complete, approximate;
	bool has_values; /* from the heap: it was taken with --values */
	note_list notes;
	uint64_t bytes_read, bytes_skipped, collections_during, events_lost;
	uint64_t duration_ns;
	unsigned collecting_percent; /* of the JVM's time; 0 unless it was read in a collection */
	/*
	 * Only in a sample: the share drawn, and the upper bound for a class that it did not meet.
	 */
	double sample_percent;
	uint64_t sample_unseen_bytes;
	enum capture_source source;
};

struct capture {
	uint64_t time_ns; /* since 1970 */
	struct jvm_info jvm;
	struct capture_quality quality;
	struct {
		uint64_t used, capacity, max_capacity, filler_bytes;
		uint64_t unreached_bytes; /* in use, but not reached by a trace; else UNKNOWN */
	} heap;
	struct capture_memory memory;
	VEC(struct capture_generation) generations;
	VEC(struct capture_region) regions; /* by address */
	bool has_ranges;
	/* Largest first. Two loaders can each have a class of one name. */
	VEC(struct capture_class) classes;
	struct {
		char *pattern; /* NULL unless the capture was narrowed: see focus.h */
		uint64_t excluded_instances, excluded_bytes;
		bool is_of_field; /* so that `paths` has the dominators too */
	} focus;
	/*
	 * Only with --live. The figures of each tree add up to those of the classes. The first has
	 * each object below a real chain of references, and the second below its dominators.
	 */
	path_tree paths, retained;
	owner_list owners;
	dead_loaders_list dead_loaders;
	thread_list threads; /* those that retain most, after one that threw and a busy Finalizer */
	unreached_list unreached; /* the largest few */
	unowned_list unowned_native;
	struct waste_list waste;
	loader_groups loaders; /* most metaspace first; empty unless they were asked for */

	/* From `lull alloc`. Unless there are owners too, the classes are those of its stacks. */
	struct allocations allocations;

	/* The rest is empty unless the census decoded mark words. Empty groups are left out. */
	capture_groups ages; /* "0" to "15", then "old" for what was promoted */
	/* "unlocked", "biased", "stack-locked", "lightweight", "inflated" */
	capture_groups lock_states;
	class_shares hashed; /* objects with an identity hash, whatever their lock state */
};

/* The figures of all its classes. */
struct class_share capture_total(const struct capture *capture);

static inline bool capture_has_scope(const struct capture *capture, const char *scope)
{
	return capture->quality.scope && !strcmp(capture->quality.scope, scope);
}

/* Whether `memory` has the figures of a process, and not only those of its buffers. */
static inline bool capture_has_process(const struct capture *capture)
{
	return capture->memory.present && capture->quality.source == SOURCE_JVM;
}

/* The thread whose OutOfMemoryError made the JVM write the dump or the core; or NULL. */
static inline const struct java_thread *capture_out_of_memory_thread(const struct capture *capture)
{
	return capture->threads.len && capture->threads.items->threw_out_of_memory ?
		       capture->threads.items :
		       NULL;
}

/* Whether it tells only of what was allocated, and not of the whole heap. */
static inline bool capture_is_of_allocations(const struct capture *capture)
{
	return capture->allocations.is_present && !capture_has_scope(capture, "reachable");
}

/* Makes it such a capture, given its allocations: sets its scope, its heap and its classes. */
void capture_settle_allocations(struct capture *capture);

/* Only the classes, from its stacks. */
void capture_count_allocated_classes(struct capture *capture);

/* Adds a note. One that casts doubt makes the capture approximate; one of a gap, incomplete. */
void capture_note(struct capture *capture, enum note_code code, const char *format, ...)
	printf_like(3);

/* The first note that tells of a gap, or NULL. */
const struct note *capture_why_incomplete(const struct capture *capture);

/* NULL if it is not known. */
static inline const char *region_generation(const struct capture *capture,
					    const struct capture_region *region)
{
	return region->generation < capture->generations.len ?
		       capture->generations.items[region->generation].whole.name :
		       NULL;
}

static inline bool capture_has_intervals(const struct capture *capture)
{
	return capture->quality.sample_percent > 0;
}

/* At three values and up to 46 bytes each, more would pass the limits on reading a file. */
#define MAX_SAVED_RANGES 10000000

/* Drops all ranges, with a note, if there are more than that. */
void capture_bound_ranges(struct capture *capture);

void capture_free(struct capture *capture);

#define autocapture __attribute__((cleanup(capture_free)))
