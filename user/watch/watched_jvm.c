#include "watch/watched_jvm.h"

#include <sys/wait.h>

#include "base/time.h"
#include "base/units.h"
#include "target/exit.h"
#include "target/identity.h"
#include "watch/log.h"
#include "watch/pages.h"

/* An OutOfMemoryError is taken for the cause of an end that follows within this time. */
#define FATAL_ERROR_NS (60 * NS_PER_S)
/* A suspect that comes and goes is not logged each time. */
#define REMINDER_NS (3600 * NS_PER_S)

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
	struct history saved = { 0 };
	struct error problem;
	int ret = store_get_history(&watch->store, watched->run, &saved, &problem);

	if (ret == 0) {
		const struct track *present = &saved.tracks[TRACK_PRESENT];

		memcpy(watched->history.tracks, saved.tracks, sizeof(saved.tracks));
		watched->earlier_old_cycles =
			present->len ? present->points[present->len - 1].old_cycle : 0;
		watched->earlier_errors =
			saved.out_of_memory_errors == UNKNOWN ? 0 : saved.out_of_memory_errors;
		memset(saved.tracks, 0, sizeof(saved.tracks));
		watched->verdict = history_judge(&watched->history);
	} else if (ret != -ENOENT) {
		watch_log(&watched->history.jvm, "starting a new history: %s", problem.message);
	}
	history_free(&saved);
}

static int take_on(struct watch *watch, struct watched_jvm *watched, int pid, struct error *err)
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
		return process_read_failed(watched->jvm.process, watched->exit_fd, "the process",
					   err);
	TRY(gc_monitor_start(&watched->monitor, &watched->jvm, watch->settings->clock, err));
	cgroup_gauge_open(watched->jvm.process, &watched->cgroup);
	watched->running = true;
	watched->cgroup_kills = cgroup_gauge_kills(&watched->cgroup);
	watched->history.max_heap = vm_flag(watched->jvm.vm, "MaxHeapSize", VM_FLAG_SIZE);
	watched->run = store_run_name(jvm);
	watched->began_ns = time_now_ns();
	resume(watch, watched);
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
	ret = take_on(watch, watched, pid, err);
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

static void name_suspects(struct watched_jvm *watched)
{
	struct verdict verdict = watched->verdict = history_judge(&watched->history);
	uint64_t now_ns = time_now_ns();

	if (now_ns - watched->suspected_ns > REMINDER_NS) {
		map_free(&watched->suspected);
		watched->suspected_ns = now_ns;
	}
	for (size_t i = 0; i < verdict.count; i++) {
		const struct series *series = verdict.suspects[i].series;
		autofree char *text = suspect_describe(&verdict.suspects[i]);

		if (!(*map_at(&watched->suspected, hash_text(series->name) + series->kind))++)
			watch_log(&watched->history.jvm, "leak suspect: %s", text);
	}
}

static void note_stored(struct watch *watch, const struct error *problem)
{
	watch->store_failures += !!problem;
	if (problem && !watch->store_failing)
		watch_log(NULL, "%s", problem->message);
	else if (!problem && watch->store_failing)
		watch_log(NULL, "the store can be written again");
	watch->store_failing = problem;
}

/* The log gets the first of a row, the second, the fourth and so on. */
static void note_failure(struct watched_jvm *watched, enum scan_kind kind, const char *how,
			 const char *why)
{
	unsigned count = ++watched->failures_in_a_row[kind];

	if (powerof2(count))
		watch_log(&watched->history.jvm, "a %s %s: %s", scan_kind_names[kind], how, why);
}

static void take_outcome(struct watch *watch, struct watched_jvm *watched,
			 const struct capture_job *job, const struct outcome *outcome)
{
	const struct digest *digest = &outcome->digest;
	enum scan_kind kind = outcome->kind;

	if (outcome->status < 0) {
		watched->failures++;
		if (outcome->status != -ESRCH)
			note_failure(watched, kind, "failed", outcome->problem.message);
		return;
	}
	watched->scans[kind]++;
	watched->bytes_skipped += outcome->bytes_skipped == UNKNOWN ? 0 : outcome->bytes_skipped;
	store_account(&watch->store, outcome->store_growth);
	note_stored(watch, outcome->store_status ? &outcome->store_problem : NULL);
	if (job->trigger && !outcome->store_status)
		watch_log(&watched->history.jvm, "saved a %s as %s", scan_kind_names[kind],
			  outcome->path);
	if (!outcome->complete) {
		watched->incomplete++;
		return note_failure(watched, kind, "is incomplete", outcome->problem.message);
	}
	watched->failures_in_a_row[kind] = 0;
	watched->latest[digest->track] =
		watched->latest[digest->track] ?: xcalloc(1, sizeof(*digest));
	*watched->latest[digest->track] = *digest;
	history_add(&watched->history, digest, worker_horizon_ns(watch, digest));
	name_suspects(watched);
}

/* A worker's copy of the history has no ending, so this waits for the last to write its own. */
static void close_history(struct watch *watch, struct watched_jvm *watched)
{
	struct error problem;
	int ret;

	if (watched->running || watched_jvm_is_busy(watched))
		return;
	ret = store_put_history(&watch->store, watched->run, &watched->history, &problem);
	note_stored(watch, ret < 0 ? &problem : NULL);
	pages_publish_ending(watch, watched);
	budget_inherit(&watch->budget, &watched->budget);
}

static void charge(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		   bool is_trace, uint64_t cpu_ns)
{
	double *account = job->trigger || is_trace ? &watched->budget.savings_ns :
			  job->is_first		   ? &watch->budget.balance_ns :
						     &watched->budget.routine_ns;

	/* A fixed interval is outside the budget. */
	if (job->trigger || !watch->settings->interval_ns)
		*account -= (double)cpu_ns;
	watch->cpu_ns += cpu_ns;
}

void watched_jvm_on_worker(struct watch *watch, struct watched_jvm *watched, struct worker *worker)
{
	autofree struct outcome *outcome = xcalloc(1, sizeof(*outcome));
	struct capture_job *job = &worker->job;
	int status = 0;

	watch->has_news = true;
	if (worker_receive(worker, outcome)) {
		charge(watch, watched, job, outcome->kind == SCAN_TRACE, outcome->cpu_ns);
		if (!job->trigger)
			jvm_budget_learn(&watched->budget, outcome->kind, outcome->cpu_ns,
					 job->heap_bytes);
		job->scans[outcome->kind] = false;
		return take_outcome(watch, watched, job, outcome);
	}
	charge(watch, watched, job, job->scans[SCAN_TRACE], worker_reap(worker, &status));
	for (enum scan_kind kind = 0; status && !worker->cancelled && kind < NR_SCAN_KINDS;
	     kind++) {
		watched->failures += job->scans[kind];
		if (job->scans[kind])
			note_failure(watched, kind, "failed",
				     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
							   "its process gave up");
	}
	close_history(watch, watched);
}

static struct ending ending_of(const struct watched_jvm *watched, int status)
{
	const struct gc_monitor *monitor = &watched->monitor;
	uint64_t kills = cgroup_gauge_kills(&watched->cgroup);
	struct ending ending = { ENDING_UNKNOWN, time_read_ns(CLOCK_REALTIME),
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

static void leave(struct watched_jvm *watched)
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

void watched_jvm_on_exit(struct watch *watch, struct watched_jvm *watched)
{
	int status = process_exit_status(watched->jvm.process, watched->exit_fd);
	autofree char *text = NULL;

	watched_jvm_poll(watched);
	watched->history.ending = ending_of(watched, status);
	text = ending_describe(&watched->history.ending);
	leave(watched);
	close_history(watch, watched);
	watch_log(&watched->history.jvm, "%s", text);
	watch->running--;
	watch->has_news = true;
}

bool watched_jvm_is_busy(const struct watched_jvm *watched)
{
	return watched->workers[ROUTINE_WORKER].pid || watched->workers[URGENT_WORKER].pid;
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
	leave(watched);
	history_free(&watched->history);
	map_free(&watched->suspected);
	for (size_t i = 0; i < NR_TRACKS; i++)
		free(watched->latest[i]);
	free(watched->run);
	free(watched);
}
