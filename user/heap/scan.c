#include "heap/scan.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/time.h"
#include "base/units.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)
#define STILL_FOR_NS (5 * NS_PER_MS)
#define RETRY_NS (200 * NS_PER_US)

int scan_begin(struct scan_ctx *scan, struct gc *gc, const struct scan_limits *limits,
	       struct error *err)
{
	*scan = (struct scan_ctx){ gc, limits, time_now_ns(), .frozen_cpu_ns = UNKNOWN };
	return gc_start_clock(gc, limits->clock, false, err);
}

uint64_t own_resident_bytes(void)
{
	autoclose int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[128] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return 0;
	return strtoull(strchrnul(text, ' '), NULL, 10) * MEM_PAGE;
}

static bool is_frozen(const struct scan_ctx *scan)
{
	return scan->frozen_cpu_ns != UNKNOWN;
}

static int look(const struct scan_ctx *scan)
{
	enum process_state state = process_state(scan->gc->vm->process);

	if (state == PROCESS_GONE)
		return -ESRCH;
	if (scan->limits->max_memory != UNKNOWN && own_resident_bytes() > scan->limits->max_memory)
		return -ENOMEM;
	return (state == PROCESS_STOPPED) != is_frozen(scan) ? -ERESTART : 0;
}

int scan_check(struct scan_ctx *scan)
{
	uint64_t now_ns = time_now_ns();

	if (scan->limits->interrupted && *scan->limits->interrupted)
		scan->stop = -EINTR;
	if (!scan->stop && now_ns - scan->began_ns > scan->limits->timeout_ns)
		scan->stop = -ETIMEDOUT;
	if (!scan->stop && now_ns >= scan->next_look_ns) {
		scan->stop = look(scan);
		scan->next_look_ns = now_ns + LOOK_EVERY_NS;
	}
	return scan->stop;
}

int scan_confirm(struct scan_ctx *scan)
{
	if (is_frozen(scan) && process_cpu_ns(scan->gc->vm->process) != scan->frozen_cpu_ns)
		scan->stop = -ERESTART;
	return scan->stop;
}

enum urgency scan_urgency(const struct scan_ctx *scan)
{
	if (is_frozen(scan))
		return FROZEN;
	return time_now_ns() - scan->began_ns > scan->limits->timeout_ns / 2 ? HURRIED : PATIENT;
}

/* Its threads stop one by one, and the state shown is that of the first. */
static void see_if_frozen(struct scan_ctx *scan)
{
	const struct process *process = scan->gc->vm->process;
	uint64_t cpu_ns;

	scan->frozen_cpu_ns = UNKNOWN;
	if (process_state(process) != PROCESS_STOPPED)
		return;
	cpu_ns = process_cpu_ns(process);
	time_sleep_ns(STILL_FOR_NS);
	if (cpu_ns == process_cpu_ns(process))
		scan->frozen_cpu_ns = cpu_ns;
}

int scan_list_heap(struct scan_ctx *scan, struct heap_listing *listing, struct error *err)
{
	struct heap_listing fresh = { 0 };
	int ret;

	do {
		if (scan_check(scan) == -ERESTART) {
			scan->stop = 0;
			see_if_frozen(scan);
		}
		ret = scan->stop ?: gc_list_heap(scan->gc, scan_urgency(scan), &fresh, err);
		if (ret == -EBUSY && is_frozen(scan) && !scan_confirm(scan))
			ret = fail(err, EDEADLK,
				   "pid %1$d is stopped in the middle of a collection, so its heap "
				   "is not whole; "
				   "let it go on with `kill -CONT %1$d`",
				   scan->gc->vm->process->pid);
		if (ret == -EBUSY)
			clock_wait(&scan->gc->clock);
	} while (ret == -EBUSY);
	free(ret ? fresh.regions.items : listing->regions.items);
	if (!ret)
		*listing = fresh;
	return ret;
}

int scan_list_heap_with_seq(struct scan_ctx *scan, struct heap_listing *listing, uint64_t *move_seq,
			    struct error *err)
{
	struct gc *gc = scan->gc;
	struct heap_listing fresh = { 0 };
	uint64_t before = 0, after = 0;
	int ret;

	do {
		int quiet = gc->backend->move_seq(gc, &before);

		ret = scan_list_heap(scan, &fresh, err);
		ret = ret ?: quiet;
		ret = ret ?: gc->backend->move_seq(gc, &after);
	} while (ret == -EBUSY || (!ret && before != after));
	free(ret ? fresh.regions.items : listing->regions.items);
	if (!ret) {
		*listing = fresh;
		*move_seq = after;
	}
	return ret;
}

static void tick(struct scan_ctx *scan)
{
	if (scan->gc->backend->tick)
		scan->gc->backend->tick(scan->gc);
	scan_check(scan);
}

int scan_sleep(struct scan_ctx *scan, uint64_t ns)
{
	for (uint64_t end_ns = time_now_ns() + ns; !scan->stop && time_now_ns() < end_ns;
	     tick(scan))
		time_sleep_ns(MIN(ns, NS_PER_MS));
	return scan->stop;
}

void scan_run_threads(struct scan_ctx *scan, void *(*work)(void *state), void *states,
		      size_t state_size, unsigned count)
{
	autofree pthread_t *threads = xcalloc(count, sizeof(*threads));
	unsigned started = 0;

	/* Under a limit on threads, fewer do the same work. */
	while (started < count && !pthread_create(&threads[started], NULL, work,
						  (char *)states + started * state_size))
		started++;
	if (!started)
		work(states);
	for (unsigned i = 0; i < started;) {
		uint64_t until_ns = time_read_ns(CLOCK_REALTIME) + NS_PER_MS;
		struct timespec until = { (time_t)(until_ns / NS_PER_S),
					  (long)(until_ns % NS_PER_S) };

		if (pthread_timedjoin_np(threads[i], NULL, &until) == ETIMEDOUT)
			tick(scan);
		else
			i++;
	}
}

bool scan_retry(const struct scan_ctx *scan, int result)
{
	if (result != -EBUSY || scan->stop || is_frozen(scan))
		return false;
	time_sleep_ns(RETRY_NS);
	return true;
}

int scan_failed(const struct scan_ctx *scan, int code, struct error *err)
{
	const struct process *process = scan->gc->vm->process;

	switch (code) {
	case -ENOTSUP:
	case -EDEADLK:
		return process_state(process) == PROCESS_GONE ?
			       process_read_failed(process, code, "", err) :
			       code;
	case -EINTR:
		return fail(err, EINTR, "interrupted");
	case -ETIMEDOUT:
		return fail(err, ETIMEDOUT,
			    "the time ran out before pid %d had a moment without a collection; "
			    "raise --timeout",
			    process->pid);
	case -ENOMEM:
		return fail(err, ENOMEM,
			    "lull needs more than %s of memory to begin; raise --max-memory",
			    show_size(scan->limits->max_memory).text);
	default:
		return process_read_failed(process, code, "the heap", err);
	}
}
