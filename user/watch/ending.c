#include "watch/ending.h"

#include <sys/wait.h>

#include "base/time.h"
#include "target/exit.h"
#include "watch/log.h"
#include "watch/results.h"
#include "watch/schedule.h"

/* An OutOfMemoryError is taken for the cause of an end that follows within this time. */
#define FATAL_ERROR_NS (60 * NS_PER_S)

static struct ending ending_of(const struct watched_jvm *watched, int status)
{
	const struct gc_monitor *monitor = &watched->monitor;
	uint64_t kills = cgroup_gauge_kills(&watched->cgroup);
	struct ending ending = { ENDING_UNKNOWN,
				 time_read_ns(CLOCK_REALTIME) / NS_PER_MS * NS_PER_MS,
				 status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN,
				 status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN };
	bool may_be_killed = ending.signal == SIGKILL || (status < 0 && !monitor->exiting);

	if (may_be_killed && kills != UNKNOWN && kills > watched->cgroup_kills)
		ending.cause = ENDING_OOM_KILL;
	else if (monitor->out_of_memory_errors && status != 0 &&
		 time_now_ns() - monitor->out_of_memory_ns < FATAL_ERROR_NS)
		ending.cause = ENDING_OUT_OF_MEMORY;
	else if (ending.signal != UNKNOWN)
		ending.cause = ENDING_SIGNAL;
	else if (ending.status != UNKNOWN || monitor->exiting)
		ending.cause = ENDING_EXIT;
	return ending;
}

void watched_jvm_on_exit(struct watch *watch, struct watched_jvm *watched)
{
	int status = process_exit_status(watched->jvm.process, watched->exit_fd);
	autofree char *text = NULL;

	watched_jvm_poll(watched);
	watched->history.ending = ending_of(watched, status);
	text = ending_describe(&watched->history.ending);
	/* The kernel takes the memory of a process that it kills for lack of that. */
	if (watched->remains && ending_is_bad(&watched->history.ending) &&
	    watched->history.ending.cause != ENDING_OOM_KILL)
		schedule_post_mortem(watch, watched);
	watched_jvm_detach(watched);
	results_judge(watch, watched);
	results_close_history(watch, watched);
	watch_log(&watched->history.jvm, "%s", text);
	watch->running--;
	watch->has_news = true;
}
