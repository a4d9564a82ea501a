/* How much the JVM's threads allocate, by their own counters. */
#pragma once

#include "hotspot/tlabs.h"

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

/* Bytes since the last look. UNKNOWN if a thread has ended and taken its count along. */
uint64_t allocation_meter_look(struct allocation_meter *meter);
