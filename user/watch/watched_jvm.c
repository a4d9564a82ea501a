#include "watch/watched_jvm.h"

#include "base/time.h"
#include "base/units.h"
#include "target/exit.h"
#include "target/identity.h"
#include "watch/log.h"

/* Links have a run's name without escapes. */
#define RUN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/"

static bool passes(const struct jvm_filter *filter, const struct watched_jvm *watched)
{
	const struct jvm_info *jvm = &watched->history.jvm;

	if (filter->container &&
	    strncmp(jvm->container ?: "", filter->container, strlen(filter->container)) != 0)
		return false;
	if (filter->main)
		return strstr(jvm->main ?: "", filter->main);
	return !filter->pid || filter->pid == jvm->pid;
}

/* A history that cannot be read is started over. The captures beside it stay. */
static void resume(struct watch *watch, struct watched_jvm *watched)
{
	uint64_t now_ns = time_read_ns(CLOCK_REALTIME);
	struct history saved = { 0 };
	struct error problem;
	int ret = store_get_history(&watch->store, watched->run, &saved, &problem);

	if (ret == 0) {
		memcpy(watched->history.tracks, saved.tracks, sizeof(saved.tracks));
		for (const struct track *track = saved.tracks; track < saved.tracks + NR_TRACKS;
		     track++)
			if (track->len)
				watched->earlier_old_cycles =
					MAX(watched->earlier_old_cycles,
					    track->points[track->len - 1].old_cycle);
		watched->earlier_errors =
			saved.out_of_memory_errors == UNKNOWN ? 0 : saved.out_of_memory_errors;
		memset(saved.tracks, 0, sizeof(saved.tracks));
		/* The clock was set back meanwhile. */
		if (history_last_ns(&watched->history) > now_ns)
			history_shift(
				&watched->history,
				(int64_t)(now_ns - NS_PER_S - history_last_ns(&watched->history)));
	} else if (ret != -ENOENT) {
		watch_log(&watched->history.jvm, "starting a new history: %s", problem.message);
	}
	history_free(&saved);
}

/* A run goes on in its folder, though its start or its name may read differently by now. */
static char *run_of(struct watch *watch, const struct jvm_info *jvm)
{
	vec_for_each(each, &watch->continued) {
		char *run = *each;

		if (strtol(strrchr(run, '-') + 1, NULL, 10) != jvm->pid)
			continue;
		*each = watch->continued.items[--watch->continued.len];
		return run;
	}
	return store_run_name(jvm);
}

static int attach(struct watch *watch, struct watched_jvm *watched, int pid, struct error *err)
{
	struct jvm_info *jvm = &watched->history.jvm;
	int ret = jvm_open(pid, &watched->jvm, err);
	bool wanted = false;

	if (!watched->jvm.vm)
		return ret;
	jvm_describe(&watched->jvm, jvm);
	vec_for_each(filter, &watch->settings->filters)
		wanted |= passes(filter, watched);
	if (ret < 0 || !wanted)
		return wanted ? ret : -ESRCH;
	watched->exit_fd = process_open_exit(watched->jvm.process);
	if (watched->exit_fd < 0)
		return source_read_failed(watched->jvm.source, watched->exit_fd, "the process",
					  err);
	TRY(gc_monitor_start(&watched->monitor, &watched->jvm, watch->settings->clock, err));
	cgroup_gauge_open(watched->jvm.process, &watched->cgroup);
	watched->running = true;
	watched->cgroup_kills = cgroup_gauge_kills(&watched->cgroup);
	watched->history.max_heap = vm_flag(watched->jvm.vm, "MaxHeapSize", VM_FLAG_SIZE);
	watched->history.birth = process_birth(watched->jvm.process);
	watched->run = run_of(watch, jvm);
	watched->began_ns = time_now_ns();
	watched->budget.samples_allocations = watch->settings->samples_allocations;
	resume(watch, watched);
	watched->remains = watch->holds_remains ? jvm_hold_remains(&watched->jvm) : NULL;
	if (watch->holds_remains && !watched->remains)
		watch_log(jvm, "its memory cannot be kept for --post-mortem");
	return 0;
}

static void count_errors(struct watched_jvm *watched)
{
	bool can_hear = watched->monitor.clock.source == CLOCK_SOURCE_UPROBE;

	watched->history.out_of_memory_errors =
		can_hear ? watched->earlier_errors + watched->monitor.out_of_memory_errors :
			   UNKNOWN;
}

void watched_jvm_poll(struct watched_jvm *watched)
{
	gc_monitor_poll(&watched->monitor);
	count_errors(watched);
}

int watched_jvm_open(struct watch *watch, int pid, struct watched_jvm **out, struct error *err)
{
	struct watched_jvm *watched = xcalloc(1, sizeof(*watched));
	const struct jvm_info *jvm = &watched->history.jvm;
	const struct clock *clock = &watched->monitor.clock;
	int ret;

	watched->exit_fd = -1;
	watched->survived = UNKNOWN;
	ret = attach(watch, watched, pid, err);
	if (ret < 0) {
		watched_jvm_close(watched);
		return ret;
	}
	count_errors(watched);
	watch_log(jvm, "watching JDK %s with %s, into %s/%s", jvm->version ?: "unknown",
		  jvm->collector, watch->store.path, watched->run);
	if (*clock->why_not_uprobes.message)
		watch_log(jvm, "on the %s clock, which does not tell of an OutOfMemoryError: %s",
			  clock_source_name(clock->source), clock->why_not_uprobes.message);
	*out = watched;
	return 0;
}

static bool is_still_running(const struct history *history)
{
	struct process *process = NULL;
	struct error unused;
	bool is = process_open(history->jvm.pid, &process, &unused) == 0 &&
		  source_state(&process->source) != SOURCE_GONE;
	autofree char *birth = is ? process_birth(process) : NULL;

	is = is &&
	     (history->birth ? !strcmp(birth, history->birth) :
			       (uint64_t)llabs((int64_t)(process_start_time_ns(process) -
							 history->jvm.start_time_ns)) < NS_PER_S);
	process_close(process);
	return is;
}

struct watched_jvm *watched_jvm_recall(struct watch *watch, const char *run)
{
	struct watched_jvm *watched = xcalloc(1, sizeof(*watched));
	struct history *history = &watched->history;
	bool is_read, goes_on;
	struct error unused;

	watched->exit_fd = -1;
	watched->is_recalled = true;
	watched->run = xstrdup(run);
	is_read = !run[strspn(run, RUN_CHARACTERS)] && strchr(run, '/') &&
		  store_get_history(&watch->store, run, history, &unused) == 0;
	goes_on = is_read && history->ending.cause == ENDING_NONE && is_still_running(history);
	if (goes_on)
		text_list_add(&watch->continued, "%s", run);
	if (!is_read || goes_on) {
		watched_jvm_close(watched);
		return NULL;
	}
	if (history->ending.cause == ENDING_NONE)
		history->ending = (struct ending){ ENDING_UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	watched->verdict = history_judge(history);
	return watched;
}

void watched_jvm_detach(struct watched_jvm *watched)
{
	gc_monitor_stop(&watched->monitor);
	jvm_close(&watched->jvm, false);
	watched->jvm = (struct jvm){ 0 };
	close_if_open(&watched->exit_fd);
	watched->exit_fd = -1;
	if (watched->running)
		cgroup_gauge_close(&watched->cgroup);
	watched->running = false;
}

bool watched_jvm_is_busy(const struct watched_jvm *watched)
{
	for (size_t i = 0; i < NR_WORKERS; i++)
		if (watched->workers[i].pid)
			return true;
	return false;
}

bool watched_jvm_is_superseded(const struct watch *watch, const struct watched_jvm *watched)
{
	size_t i = watch->jvms.len - 1;

	while (watch->jvms.items[i]->history.jvm.pid != watched->history.jvm.pid)
		i--;
	return watch->jvms.items[i] != watched;
}

void watched_jvm_close(struct watched_jvm *watched)
{
	for (struct worker *worker = watched->workers; worker < watched->workers + NR_WORKERS;
	     worker++) {
		worker_cancel(worker);
		if (worker->pid)
			worker_reap(worker, NULL);
	}
	watched_jvm_detach(watched);
	remains_release(watched->remains);
	history_free(&watched->history);
	text_map_free(&watched->suspected);
	for (size_t i = 0; i < NR_CAPTURE_TRACKS; i++)
		free(watched->latest[i]);
	free(watched->run);
	free(watched);
}
