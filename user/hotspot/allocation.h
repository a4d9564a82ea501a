/* How much the JVM's threads allocate, by their own counters. */
#pragma once

#include "base/time.h"
#include "hotspot/tlabs.h"

/* Enough for a thread that is ending, even if it has to wait for a core. */
#define METER_PATIENCE_NS (50 * NS_PER_MS)

struct allocation_meter {
	const struct vm *vm;
	struct tlab_layout tlabs;
	vaddr_t exited_bytes; /* what threads that have ended had allocated; or UNKNOWN */
	vaddr_t started_threads, live_threads, threads_lock, vm_thread; /* or 0 */
	uint64_t bytes, ended_threads,
		time_ns; /* at the last look. The first two may be UNKNOWN. */
};

/* Takes the first look. If the JVM has no such counters, every later one gives UNKNOWN. */
void allocation_meter_start(struct allocation_meter *meter, const struct vm *vm);

/*
 * Bytes since the last look. UNKNOWN if a thread has ended and taken its count along, or is still
 * ending after `patience_ns`.
 */
uint64_t allocation_meter_look(struct allocation_meter *meter, uint64_t patience_ns);
