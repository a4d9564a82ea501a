#include "scan/events.h"

#include "gc/managers.h"

struct delivery {
	struct gc *gc;
	event_handler *handle;
	void *context;
};

int events_start(struct subject *subject, enum clock_source clock, struct error *err)
{
	const struct clock *running = &subject->gc->clock;

	if (clock == CLOCK_SOURCE_POLL)
		return fail(err, ENOTSUP, "polling gives no events; use --clock uprobe or usdt");
	TRY(gc_start_clock(subject->gc, clock, true, err));
	return running->probes ? 0 : fail(err, ENOTSUP, "%s", running->why_not_uprobes.message);
}

static void deliver(const struct lull_record *record, void *context)
{
	static const enum event_kind kinds[] = {
		[RECORD_GC_BEGIN] = EVENT_GC_BEGIN,
		[RECORD_GC_END] = EVENT_GC_END,
		[RECORD_MARK_START] = EVENT_MARK_START,
		[RECORD_MARK_END] = EVENT_MARK_END,
		[RECORD_RELOCATE_START] = EVENT_RELOCATE_START,
		[RECORD_RELOCATE_END] = EVENT_RELOCATE_END,
		[RECORD_PAGE_RELOCATE] = EVENT_PAGE_RELOCATE,
		[RECORD_PAGE_FREE] = EVENT_PAGE_FREE,
	};
	const struct delivery *to = context;
	struct event event = {
		.kind = kinds[record->kind],
		.time_ns = record->time_ns,
		.seqnum = record->known & KNOWN_SEQNUM ? record->seqnum : UNKNOWN,
		.start = record->known & KNOWN_RANGE ? record->start : UNKNOWN,
		.size = record->known & KNOWN_RANGE ? record->size : UNKNOWN,
		.live_bytes = record->known & KNOWN_LIVE_BYTES ? record->live_bytes : UNKNOWN,
		.has_refcount = record->known & KNOWN_REFCOUNT,
		.refcount = record->refcount,
	};

	if (record->kind <= RECORD_GC_END)
		event.name = gc_manager_name(to->gc, record->manager);
	else if (record->kind <= RECORD_RELOCATE_END)
		event.generation = !to->gc->generational ? "heap" :
				   record->generation	 ? "old" :
							   "young";
	if (record->known & KNOWN_CAUSE)
		event.cause = gc_cause_name(to->gc, record->cause);
	to->handle(&event, to->context);
}

int events_poll(struct subject *subject, int timeout_ms, event_handler *handle, void *context)
{
	/* Asked first, so that what the JVM did last is in the ring by the time that it is drained.
	 */
	bool gone = process_state(subject->process) == PROCESS_GONE;

	probes_poll(subject->gc->clock.probes, gone ? 0 : timeout_ms, deliver,
		    &(struct delivery){ subject->gc, handle, context });
	return gone ? -ESRCH : 0;
}

const char *events_clock(const struct subject *subject)
{
	return clock_source_name(subject->gc->clock.source);
}

uint64_t events_lost(const struct subject *subject)
{
	return clock_events_lost(&subject->gc->clock);
}
