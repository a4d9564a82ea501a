#include "heap/scan_wait.h"

#include <pthread.h>

#include "base/time.h"

#define RETRY_NS (200 * NS_PER_US)

static void tick(struct scan_ctx *scan)
{
	gc_tick(scan->gc);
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
	if (result != -EBUSY || scan->stop || scan_is_frozen(scan))
		return false;
	time_sleep_ns(RETRY_NS);
	return true;
}
