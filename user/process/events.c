#include "process/events.h"

#include "base/time.h"
#include "gc/managers.h"

/* A look at the heap that ends later than this has too many new objects in it. */
#define HEAP_FRESH_NS (20 * NS_PER_MS)
/* Instead, where the new objects lie in an eden and can be left out. */
#define EDEN_FRESH_NS NS_PER_S
/* A collection's end is reported from inside its pause, which the look has to wait out. */
#define LEAST_HEAP_TRIES 5
#define HEAP_RETRY_NS (200 * NS_PER_US)
#define RATE_FRESH_NS (200 * NS_PER_MS)

static bool is_fresh(const struct event *event)
{
	return time_now_ns() - event->time_ns < HEAP_FRESH_NS;
}

/* On a busy host lull, or the thread that ends the pause, may have to wait for a core. */
static bool is_latest(const struct gc *gc, const struct event *event)
{
	return time_now_ns() - event->time_ns < EDEN_FRESH_NS &&
	       !clock_has_record_after(&gc->clock, event->time_ns);
}

/* A backlog of events is too old to be looked after, so the looks cannot cause a longer one. */
static void look_at_heap(struct gc *gc, struct event *event)
{
	struct heap_listing listing = { 0 };
	struct error ignored;
	int ret = -EBUSY;

	for (int i = 0;
	     ret == -EBUSY && ((i < LEAST_HEAP_TRIES && is_fresh(event)) || is_latest(gc, event));
	     i++) {
		if (i)
			time_sleep_ns(HEAP_RETRY_NS);
		ret = gc_list_heap(gc, HURRIED, &listing, &ignored);
	}
	event->heap_used = listing.used;
	event->heap_capacity = listing.capacity;
	if (!ret && listing.used != UNKNOWN) {
		bool is_late = !is_fresh(event);

		event->has_heap = !is_late || (gc_has_eden(&listing) && is_latest(gc, event));
		event->heap_used -= is_late ? gc_newly_allocated(&listing) : 0;
	}
	vec_free(&listing.regions);
}

/* In a backlog the bytes still add up, but the rate would be that of another time. */
static void look_at_allocation(struct allocation_meter *meter, struct event *event)
{
	uint64_t since_ns = meter->time_ns;

	event->has_allocation = true;
	event->allocated_bytes = allocation_meter_look(
		meter, time_now_ns() - event->time_ns < RATE_FRESH_NS ? METER_PATIENCE_NS : 0);
	event->allocation_rate = UNKNOWN;
	if (event->allocated_bytes != UNKNOWN && since_ns < event->time_ns &&
	    meter->time_ns - event->time_ns < RATE_FRESH_NS)
		event->allocation_rate = (uint64_t)((double)event->allocated_bytes * NS_PER_S /
						    (double)(meter->time_ns - since_ns));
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
	struct events *to = context;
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
		event.name = gc_manager_name(to->gc, record);
	else if (record->kind <= RECORD_RELOCATE_END)
		event.generation = !to->gc->generational ? "heap" :
				   record->generation	 ? "old" :
							   "young";
	if (record->known & KNOWN_CAUSE)
		event.cause = gc_cause_name(to->gc, record->cause);
	if (event.kind == EVENT_GC_END && gc_manager_frees(event.name)) {
		look_at_heap(to->gc, &event);
		look_at_allocation(&to->allocation, &event);
	}
	to->handle(&event, to->context);
}

int events_start(struct events *events, enum clock_source clock, struct error *err)
{
	struct clock *running = &events->gc->clock;

	if (clock == CLOCK_SOURCE_POLL)
		return fail(err, ENOTSUP, "polling gives no events; use --clock uprobe or usdt");
	running->on_record = deliver;
	running->context = events;
	TRY(gc_start_clock(events->gc, clock, true, err));
	allocation_meter_start(&events->allocation, events->gc->vm);
	return running->probes ? 0 : fail(err, ENOTSUP, "%s", running->why_not_uprobes.message);
}

bool events_poll(struct events *events, int timeout_ms)
{
	/* Asked first, so that what the JVM did last is in the ring when that is drained. */
	bool gone = source_state(events->gc->vm->source) == SOURCE_GONE;

	clock_poll(&events->gc->clock, gone ? 0 : timeout_ms);
	return !gone;
}

const char *events_clock(const struct events *events)
{
	return clock_source_name(events->gc->clock.source);
}

bool events_have_all_pauses(const struct events *events)
{
	return events->gc->clock.source != CLOCK_SOURCE_USDT || !events->gc->hides_pauses_from_usdt;
}

uint64_t events_lost(const struct events *events)
{
	return clock_events_lost(&events->gc->clock);
}
