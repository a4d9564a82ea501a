/* Passes on how far some work has come, at most ten times a second. Any thread may report. */
#pragma once

#include <stdatomic.h>

#include "base/time.h"

#define METER_EVERY_NS (100 * NS_PER_MS)

typedef void progress_handler(const char *doing, uint64_t done_bytes, uint64_t total_bytes);

struct meter {
	progress_handler *show; /* may be NULL */
	const char *doing;
	_Atomic uint64_t next_ns;
};

static inline void meter_report(struct meter *meter, uint64_t done_bytes, uint64_t total_bytes)
{
	uint64_t due_ns = meter->next_ns, now_ns = time_now_ns();

	if (meter->show && now_ns >= due_ns &&
	    atomic_compare_exchange_strong(&meter->next_ns, &due_ns, now_ns + METER_EVERY_NS))
		meter->show(meter->doing, done_bytes, total_bytes);
}
