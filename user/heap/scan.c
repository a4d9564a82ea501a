#include "heap/scan.h"

#include "base/time.h"
#include "base/units.h"
#include "target/resident.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)

int scan_begin(struct scan_ctx *scan, struct gc *gc, const struct scan_limits *limits,
	       struct error *err)
{
	*scan = (struct scan_ctx){ gc, limits, time_now_ns(), .frozen_cpu_ns = UNKNOWN };
	return gc_start_clock(gc, limits->clock, false, err);
}

static int check_jvm_and_memory(const struct scan_ctx *scan)
{
	enum source_state state = source_state(scan->gc->vm->source);

	if (state == SOURCE_GONE)
		return -ESRCH;
	if (scan->limits->max_memory != UNKNOWN && resident_own_bytes() > scan->limits->max_memory)
		return -ENOMEM;
	return (state == SOURCE_STOPPED) != scan_is_frozen(scan) ? -ERESTART : 0;
}

int scan_check(struct scan_ctx *scan)
{
	uint64_t now_ns = time_now_ns();

	if (scan->limits->interrupted && *scan->limits->interrupted)
		scan->stop = -EINTR;
	if (!scan->stop && now_ns - scan->began_ns > scan->limits->timeout_ns)
		scan->stop = -ETIMEDOUT;
	if (!scan->stop && now_ns >= scan->next_look_ns) {
		scan->stop = check_jvm_and_memory(scan);
		scan->next_look_ns = now_ns + LOOK_EVERY_NS;
	}
	return scan->stop;
}

int scan_confirm(struct scan_ctx *scan)
{
	if (scan_is_frozen(scan) && source_cpu_ns(scan->gc->vm->source) != scan->frozen_cpu_ns)
		scan->stop = -ERESTART;
	return scan->stop;
}

enum urgency scan_urgency(const struct scan_ctx *scan)
{
	if (scan_is_frozen(scan))
		return FROZEN;
	return time_now_ns() - scan->began_ns > scan->limits->timeout_ns / 2 ? HURRIED : PATIENT;
}

int scan_failed(const struct scan_ctx *scan, int code, struct error *err)
{
	const struct source *source = scan->gc->vm->source;

	switch (code) {
	case -ENOTSUP:
	case -EDEADLK:
		return source_state(source) == SOURCE_GONE ?
			       source_read_failed(source, code, "", err) :
			       code;
	case -EINTR:
		return fail(err, EINTR, "interrupted");
	case -ETIMEDOUT:
		return fail(err, ETIMEDOUT,
			    "the time ran out before pid %d had a moment without a collection; "
			    "raise --timeout",
			    source->pid);
	case -ENOMEM:
		return fail(err, ENOMEM,
			    "lull needs more than %s of memory to begin; raise --max-memory",
			    show_size(scan->limits->max_memory).text);
	default:
		return source_read_failed(source, code, "the heap", err);
	}
}
