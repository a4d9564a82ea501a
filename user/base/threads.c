#include "base/threads.h"

#include <pthread.h>

#include "base/alloc.h"

struct worker {
	int (*work)(void *context, unsigned thread);
	void *context;
	unsigned index;
	int result;
	pthread_t thread;
};

static void *run(void *state)
{
	struct worker *worker = state;

	worker->result = worker->work(worker->context, worker->index);
	return NULL;
}

int threads_run(unsigned count, int (*work)(void *context, unsigned thread), void *context)
{
	autofree struct worker *workers = xcalloc(count, sizeof(*workers));
	unsigned started = 1;
	int ret;

	for (; started < count; started++) {
		workers[started] = (struct worker){ work, context, started };
		if (pthread_create(&workers[started].thread, NULL, run, &workers[started]))
			break;
	}
	ret = work(context, 0);
	for (unsigned i = 1; i < started; i++) {
		pthread_join(workers[i].thread, NULL);
		ret = ret ?: workers[i].result;
	}
	return ret;
}
