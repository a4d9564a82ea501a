#include "probe/clock.h"

#include "base/time.h"

static int attach_uprobes(const struct image *image, int pid, const struct probe_set *set,
			  struct probes **out, struct error *err)
{
	if (!image_has_symtab(image))
		return fail(err, ENOENT,
			    "%s is stripped of the symbols that uprobes need; install the JDK's "
			    "debug symbols",
			    basename(image_path(image)));
	return probes_attach(image, pid, set, out, err);
}

static int attach_tracepoints(const struct image *image, int pid, const struct probe_set *set,
			      struct probes **out, struct error *err)
{
	struct probe_set placed = { .ring_bytes = set->ring_bytes, .rehearsal = set->rehearsal };
	int ret = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->tracepoints) && !ret; i++) {
		struct probe_spec spec = set->tracepoints[i];
		autovec tracepoints found = { 0 };

		if (!image_tracepoints(image, spec.function, &found))
			ret = fail(err, ENOENT,
				   "%s has no usable USDT notes; use another clock, or a JDK that "
				   "was built with them",
				   basename(image_path(image)));
		vec_for_each(point, &found) {
			spec.address = point->address;
			spec.site.argument = point->reg;
			spec.site.indirect = point->indirect;
			spec.site.displacement = point->displacement;
			vec_push(&placed.specs, spec);
		}
	}
	ret = ret ?: probes_attach(image, pid, &placed, out, err);
	vec_free(&placed.specs);
	return ret;
}

int clock_start(struct clock *clock, const struct image *image, int pid, enum clock_source wanted,
		const struct probe_set *set, struct error *err)
{
	struct error ignored;

	if (wanted == CLOCK_SOURCE_UPROBE)
		TRY(attach_uprobes(image, pid, set, &clock->probes, err));
	if (wanted == CLOCK_SOURCE_USDT)
		TRY(attach_tracepoints(image, pid, set, &clock->probes, err));
	if (wanted != CLOCK_SOURCE_AUTO)
		clock->source = wanted;
	else if (attach_uprobes(image, pid, set, &clock->probes, &clock->why_not_uprobes) == 0)
		clock->source = CLOCK_SOURCE_UPROBE;
	else if (attach_tracepoints(image, pid, set, &clock->probes, &ignored) == 0)
		clock->source = CLOCK_SOURCE_USDT;
	else
		clock->source = CLOCK_SOURCE_POLL;
	return 0;
}

enum clock_source clock_best(const struct image *image, const struct probe_set *set)
{
	struct probe_set rehearsed = *set;
	struct clock clock = { 0 };
	enum clock_source best;
	struct error none;

	rehearsed.rehearsal = true;
	(void)!clock_start(&clock, image, 0, CLOCK_SOURCE_AUTO, &rehearsed, &none);
	best = clock.source;
	clock_stop(&clock, false);
	return best;
}

void clock_stop(struct clock *clock, bool exiting)
{
	probes_detach(clock->probes, exiting);
	*clock = (struct clock){ 0 };
}

void clock_poll(struct clock *clock, int timeout_ms)
{
	probes_poll(clock->probes, timeout_ms, clock->on_record, clock->context);
}

void clock_wait(struct clock *clock)
{
	if (clock->probes)
		clock_poll(clock, 1);
	else
		time_sleep_ns(NS_PER_MS / 2);
}

uint64_t clock_epoch(const struct clock *clock, enum lull_epoch epoch)
{
	return clock->probes && !clock->is_held ? probes_state(clock->probes)->epochs[epoch] : 0;
}

uint32_t clock_frees(const struct clock *clock, size_t region_index)
{
	return clock->probes && !clock->is_held ?
		       probes_state(clock->probes)->frees[region_index % LULL_FREE_SLOTS] :
		       0;
}

uint64_t clock_events_lost(const struct clock *clock)
{
	return clock->probes ? probes_state(clock->probes)->events_lost : 0;
}

bool clock_has_record_after(const struct clock *clock, uint64_t time_ns)
{
	return probes_state(clock->probes)->last_record_ns > time_ns;
}
