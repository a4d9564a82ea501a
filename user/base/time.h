#pragma once

#include <time.h>

#include "base/base.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* UNKNOWN if the clock does not exist, as the CPU clock of a process that has gone. */
static inline uint64_t time_read_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now) < 0)
		return UNKNOWN;
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* CLOCK_MONOTONIC, which is also the clock of BPF's events. */
static inline uint64_t time_now_ns(void)
{
	return time_read_ns(CLOCK_MONOTONIC);
}

static inline void time_sleep_ns(uint64_t ns)
{
	nanosleep(&(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
}
