/* The GC clock: tells when objects may have moved, and wakes a reader at the next quiet point. */
#pragma once

#include "probe/clock_source.h"
#include "probe/probes.h"

/* All zeroes is a clock that has not been started. */
struct clock {
	enum clock_source source;
	struct probes *probes; /* NULL when polling */
	bool is_held; /* its counts read as when polling */
	/* Gets every record that leaves the ring, whoever waits. With NULL nobody wants them. */
	record_handler *on_record;
	void *context;
	struct error why_not_uprobes; /* set if the automatic choice had to do without them */
};

/* A named source that cannot be had is an error; the automatic one ends at polling. */
int clock_start(struct clock *clock, const struct image *image, int pid, enum clock_source wanted,
		const struct probe_set *set, struct error *err) must_check;
void clock_stop(struct clock *clock, bool exiting);

/* What the automatic choice would be. Attaches nothing. */
enum clock_source clock_best(const struct image *image, const struct probe_set *set);

/* Waits up to timeout_ms for a record or a signal, then hands over all records. Needs probes. */
void clock_poll(struct clock *clock, int timeout_ms);

/* Sleeps until the collector's next phase, where the clock can tell, but a millisecond at most. */
void clock_wait(struct clock *clock);

/* Always 0 when polling. */
uint64_t clock_epoch(const struct clock *clock, enum lull_epoch epoch);

/* Only uprobes count how often each region was emptied. */
static inline bool clock_counts_frees(const struct clock *clock)
{
	return clock->source == CLOCK_SOURCE_UPROBE;
}

uint32_t clock_frees(const struct clock *clock, size_t region_index);

uint64_t clock_events_lost(const struct clock *clock);

/* Whether the collector has reported anything after that time. Needs probes. */
bool clock_has_record_after(const struct clock *clock, uint64_t time_ns);
