/*
 * What stays on a JVM between scans: two probe hits for each collection, and none for a region. It
 * also learns of an OutOfMemoryError and of an orderly exit, where the library has symbols.
 */
#pragma once

#include "gc/gc.h"
#include "heap/jvm.h"

#define MAX_MANAGERS 8
#define PAUSE_BUCKETS 8

/* The upper bounds of all but the last bucket. */
extern const uint64_t pause_bounds_ns[PAUSE_BUCKETS - 1];

/* The collections of one of the JVM's memory managers since the GC monitor began. */
struct manager_tally {
	const char *name; /* lasts until jvm_close() */
	bool is_cycle; /* else they are pauses */
	uint64_t began_ns; /* of the one under way, or 0 */
	uint64_t count, total_ns, buckets[PAUSE_BUCKETS];
};

/* The heap at one moment. */
struct heap_usage {
	uint64_t used, capacity, max_capacity, collections;
	uint64_t survived; /* used, without eden where that is new since the last collection */
	bool has_eden; /* else `survived` holds only just after a collection */
	uint64_t old_used; /* without humongous objects, which a young collection may free */
	struct generation generations[MAX_GENERATIONS];
	size_t generation_count; /* 0 before the first usage reading */
};

struct gc_monitor {
	struct gc *gc;
	struct clock clock;
	struct manager_tally managers[MAX_MANAGERS];
	size_t manager_count;
	uint64_t out_of_memory_errors, out_of_memory_ns; /* the latter is the last one's time */
	bool exiting;
	bool collected; /* since the last usage reading */
	uint64_t polled_collections; /* so that each collection is news only once */
	struct heap_usage heap;
	uint64_t old_cycles; /* usage readings that found garbage gone from the old generation */
};

/* The monitor must not move from here on. */
int gc_monitor_start(struct gc_monitor *monitor, struct jvm *jvm, enum clock_source wanted,
		     struct error *err) must_check;
/* Those that its probes have seen end. */
uint64_t gc_monitor_pauses(const struct gc_monitor *monitor);

void gc_monitor_stop(struct gc_monitor *monitor);

/* Readable when the probes have something new; -1 when polling. */
int gc_monitor_fd(const struct gc_monitor *monitor);

/* Takes in what the probes have said, or without probes looks at the JVM's counters. */
void gc_monitor_poll(struct gc_monitor *monitor);

/* -EBUSY during a pause. */
int gc_monitor_read_usage(struct gc_monitor *monitor, struct error *err);
