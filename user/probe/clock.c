#include "probe/clock.h"

#include "base/time.h"

int clock_start(struct clock *clock, const struct image *image, int pid, enum clock_source wanted,
		const struct probe_set *set, struct error *err)
{
	if (wanted == CLOCK_SOURCE_USDT)
		return fail(err, ENOTSUP, "lull has no usdt clock; use --clock uprobe or poll");
	if (wanted == CLOCK_SOURCE_UPROBE)
		TRY(probes_attach(image, pid, set, &clock->probes, err));
	if (wanted == CLOCK_SOURCE_AUTO &&
	    probes_attach(image, pid, set, &clock->probes, &clock->why_not_uprobes) < 0)
		clock->probes = NULL;
	clock->source = clock->probes ? CLOCK_SOURCE_UPROBE : CLOCK_SOURCE_POLL;
	return 0;
}

void clock_stop(struct clock *clock, bool exiting)
{
	probes_detach(clock->probes, exiting);
	*clock = (struct clock){ 0 };
}

void clock_wait(struct clock *clock)
{
	if (clock->probes)
		probes_poll(clock->probes, 1, NULL, NULL);
	else
		time_sleep_ns(NS_PER_MS / 2);
}

uint64_t clock_epoch(const struct clock *clock, enum lull_epoch epoch)
{
	return clock->probes ? probes_state(clock->probes)->epochs[epoch] : 0;
}

uint32_t clock_frees(const struct clock *clock, size_t region_index)
{
	return clock->probes ? probes_state(clock->probes)->frees[region_index % LULL_FREE_SLOTS] :
			       0;
}

uint64_t clock_events_lost(const struct clock *clock)
{
	return clock->probes ? probes_state(clock->probes)->events_lost : 0;
}
