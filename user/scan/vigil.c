#include "scan/vigil.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/time.h"
#include "base/units.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)
#define STILL_FOR_NS (5 * NS_PER_MS)
#define RETRY_NS (200 * NS_PER_US)

int vigil_begin(struct vigil *vigil, struct gc *gc, const struct scan_limits *limits,
		struct error *err)
{
	*vigil = (struct vigil){ gc, limits, time_now_ns(), .frozen_cpu_ns = UNKNOWN };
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

static bool is_frozen(const struct vigil *vigil)
{
	return vigil->frozen_cpu_ns != UNKNOWN;
}

static int look(const struct vigil *vigil)
{
	enum process_state state = process_state(vigil->gc->vm->process);

	if (state == PROCESS_GONE)
		return -ESRCH;
	if (vigil->limits->max_memory != UNKNOWN &&
	    own_resident_bytes() > vigil->limits->max_memory)
		return -ENOMEM;
	return (state == PROCESS_STOPPED) != is_frozen(vigil) ? -ERESTART : 0;
}

int vigil_check(struct vigil *vigil)
{
	uint64_t now_ns = time_now_ns();

	if (vigil->limits->interrupted && *vigil->limits->interrupted)
		vigil->stop = -EINTR;
	if (!vigil->stop && now_ns - vigil->began_ns > vigil->limits->timeout_ns)
		vigil->stop = -ETIMEDOUT;
	if (!vigil->stop && now_ns >= vigil->next_look_ns) {
		vigil->stop = look(vigil);
		vigil->next_look_ns = now_ns + LOOK_EVERY_NS;
	}
	return vigil->stop;
}

int vigil_confirm(struct vigil *vigil)
{
	if (is_frozen(vigil) && process_cpu_ns(vigil->gc->vm->process) != vigil->frozen_cpu_ns)
		vigil->stop = -ERESTART;
	return vigil->stop;
}

enum urgency vigil_urgency(const struct vigil *vigil)
{
	if (is_frozen(vigil))
		return FROZEN;
	return time_now_ns() - vigil->began_ns > vigil->limits->timeout_ns / 2 ? HURRIED : PATIENT;
}

/* Its threads stop one by one, and the state shown is that of the first. */
static void see_if_frozen(struct vigil *vigil)
{
	const struct process *process = vigil->gc->vm->process;
	uint64_t cpu_ns;

	vigil->frozen_cpu_ns = UNKNOWN;
	if (process_state(process) != PROCESS_STOPPED)
		return;
	cpu_ns = process_cpu_ns(process);
	time_sleep_ns(STILL_FOR_NS);
	if (cpu_ns == process_cpu_ns(process))
		vigil->frozen_cpu_ns = cpu_ns;
}

int vigil_view(struct vigil *vigil, struct heap_view *view, struct error *err)
{
	struct heap_view fresh = { 0 };
	int ret;

	do {
		if (vigil_check(vigil) == -ERESTART) {
			vigil->stop = 0;
			see_if_frozen(vigil);
		}
		ret = vigil->stop ?: gc_view(vigil->gc, vigil_urgency(vigil), &fresh, err);
		if (ret == -EBUSY && is_frozen(vigil) && !vigil_confirm(vigil))
			ret = fail(err, EDEADLK,
				   "pid %1$d is stopped in the middle of a collection, so its heap "
				   "is not whole; "
				   "let it go on with `kill -CONT %1$d`",
				   vigil->gc->vm->process->pid);
		if (ret == -EBUSY)
			clock_wait(&vigil->gc->clock);
	} while (ret == -EBUSY);
	free(ret ? fresh.regions.items : view->regions.items);
	if (!ret)
		*view = fresh;
	return ret;
}

int vigil_view_in_era(struct vigil *vigil, struct heap_view *view, uint64_t *era, struct error *err)
{
	struct gc *gc = vigil->gc;
	struct heap_view fresh = { 0 };
	uint64_t before = 0, after = 0;
	int ret;

	do {
		int quiet = gc->backend->era(gc, &before);

		ret = vigil_view(vigil, &fresh, err);
		ret = ret ?: quiet;
		ret = ret ?: gc->backend->era(gc, &after);
	} while (ret == -EBUSY || (!ret && before != after));
	free(ret ? fresh.regions.items : view->regions.items);
	if (!ret) {
		*view = fresh;
		*era = after;
	}
	return ret;
}

static void tick(struct vigil *vigil)
{
	if (vigil->gc->backend->tick)
		vigil->gc->backend->tick(vigil->gc);
	vigil_check(vigil);
}

int vigil_sleep(struct vigil *vigil, uint64_t ns)
{
	for (uint64_t end_ns = time_now_ns() + ns; !vigil->stop && time_now_ns() < end_ns;
	     tick(vigil))
		time_sleep_ns(MIN(ns, NS_PER_MS));
	return vigil->stop;
}

void vigil_run(struct vigil *vigil, void *(*work)(void *state), void *states, size_t state_size,
	       unsigned count)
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
			tick(vigil);
		else
			i++;
	}
}

bool vigil_retry(const struct vigil *vigil, int result)
{
	if (result != -EBUSY || vigil->stop || is_frozen(vigil))
		return false;
	time_sleep_ns(RETRY_NS);
	return true;
}

int vigil_failed(const struct vigil *vigil, int code, struct error *err)
{
	const struct process *process = vigil->gc->vm->process;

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
			    show_size(vigil->limits->max_memory).text);
	default:
		return process_read_failed(process, code, "the heap", err);
	}
}
