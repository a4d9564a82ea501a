#include "watch/ward.h"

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

static bool passes(const struct jvm_filter *filter, const struct ward *ward)
{
	const struct jvm_info *jvm = &ward->history.jvm;

	if (filter->container &&
	    strncmp(jvm->container ?: "", filter->container, strlen(filter->container)) != 0)
		return false;
	if (filter->main)
		return strstr(jvm->main ?: "", filter->main);
	return !filter->pid || filter->pid == jvm->pid;
}

/* A history that cannot be read is started over. The captures beside it stay. */
static void resume(struct watch *watch, struct ward *ward)
{
	struct history saved = { 0 };
	struct error problem;
	int ret = store_get_history(&watch->store, ward->run, &saved, &problem);

	if (ret == 0) {
		const struct track *present = &saved.tracks[TRACK_PRESENT];

		memcpy(ward->history.tracks, saved.tracks, sizeof(saved.tracks));
		ward->earlier_old_cycles =
			present->len ? present->points[present->len - 1].old_cycle : 0;
		ward->earlier_errors =
			saved.out_of_memory_errors == UNKNOWN ? 0 : saved.out_of_memory_errors;
		memset(saved.tracks, 0, sizeof(saved.tracks));
		ward->verdict = history_judge(&ward->history);
	} else if (ret != -ENOENT) {
		watch_log(&ward->history.jvm, "starting a new history: %s", problem.message);
	}
	history_free(&saved);
}

static int take_on(struct watch *watch, struct ward *ward, int pid, struct error *err)
{
	struct jvm_info *jvm = &ward->history.jvm;
	int ret = subject_open(pid, &ward->subject, err);
	bool wanted = false;

	if (!ward->subject.vm)
		return ret;
	subject_describe(&ward->subject, jvm);
	vec_for_each(filter, &watch->settings->filters)
		wanted |= passes(filter, ward);
	if (ret < 0 || !wanted)
		return wanted ? ret : -ESRCH;
	ward->exit_fd = process_open_exit(ward->subject.process);
	if (ward->exit_fd < 0)
		return process_read_failed(ward->subject.process, ward->exit_fd, "the process",
					   err);
	TRY(lookout_start(&ward->lookout, &ward->subject, watch->settings->clock, err));
	cgroup_gauge_open(ward->subject.process, &ward->cgroup);
	ward->running = true;
	ward->cgroup_kills = cgroup_gauge_kills(&ward->cgroup);
	ward->history.max_heap = vm_flag(ward->subject.vm, "MaxHeapSize", VM_FLAG_SIZE);
	ward->run = store_run_name(jvm);
	ward->began_ns = time_now_ns();
	resume(watch, ward);
	return 0;
}

static void count_errors(struct ward *ward)
{
	bool can_hear = ward->lookout.clock.source == CLOCK_SOURCE_UPROBE;

	ward->history.out_of_memory_errors =
		can_hear ? ward->earlier_errors + ward->lookout.out_of_memory_errors : UNKNOWN;
}

void ward_listen(struct ward *ward)
{
	lookout_listen(&ward->lookout);
	count_errors(ward);
}

int ward_open(struct watch *watch, int pid, struct ward **out, struct error *err)
{
	struct ward *ward = xcalloc(1, sizeof(*ward));
	const struct jvm_info *jvm = &ward->history.jvm;
	const struct clock *clock = &ward->lookout.clock;
	int ret;

	ward->exit_fd = -1;
	ward->survived = UNKNOWN;
	ret = take_on(watch, ward, pid, err);
	if (ret < 0) {
		ward_close(ward);
		return ret;
	}
	count_errors(ward);
	watch_log(jvm, "watching JDK %s with %s, into %s/%s", jvm->version ?: "unknown",
		  jvm->collector, watch->store.path, ward->run);
	if (*clock->why_not_uprobes.message)
		watch_log(jvm, "on the %s clock, which does not tell of an OutOfMemoryError: %s",
			  clock_source_name(clock->source), clock->why_not_uprobes.message);
	*out = ward;
	return 0;
}

static void name_suspects(struct ward *ward)
{
	struct verdict verdict = ward->verdict = history_judge(&ward->history);
	uint64_t now_ns = time_now_ns();

	if (now_ns - ward->suspected_ns > REMINDER_NS) {
		map_free(&ward->suspected);
		ward->suspected_ns = now_ns;
	}
	for (size_t i = 0; i < verdict.count; i++) {
		const struct series *series = verdict.suspects[i].series;
		autofree char *text = suspect_describe(&verdict.suspects[i]);

		if (!(*map_at(&ward->suspected, hash_text(series->name) + series->kind))++)
			watch_log(&ward->history.jvm, "leak suspect: %s", text);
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
static void note_failure(struct ward *ward, enum scan_kind kind, const char *how, const char *why)
{
	unsigned count = ++ward->failures_in_a_row[kind];

	if (powerof2(count))
		watch_log(&ward->history.jvm, "a %s %s: %s", scan_kind_names[kind], how, why);
}

static void take_outcome(struct watch *watch, struct ward *ward, const struct job *job,
			 const struct outcome *outcome)
{
	const struct digest *digest = &outcome->digest;
	enum scan_kind kind = outcome->kind;

	if (outcome->status < 0) {
		ward->failures++;
		if (outcome->status != -ESRCH)
			note_failure(ward, kind, "failed", outcome->problem.message);
		return;
	}
	ward->scans[kind]++;
	ward->bytes_skipped += outcome->bytes_skipped == UNKNOWN ? 0 : outcome->bytes_skipped;
	store_account(&watch->store, outcome->store_growth);
	note_stored(watch, outcome->store_status ? &outcome->store_problem : NULL);
	if (job->trigger && !outcome->store_status)
		watch_log(&ward->history.jvm, "saved a %s as %s", scan_kind_names[kind],
			  outcome->path);
	if (!outcome->complete) {
		ward->incomplete++;
		return note_failure(ward, kind, "is incomplete", outcome->problem.message);
	}
	ward->failures_in_a_row[kind] = 0;
	ward->latest[digest->track] = ward->latest[digest->track] ?: xcalloc(1, sizeof(*digest));
	*ward->latest[digest->track] = *digest;
	history_add(&ward->history, digest, worker_horizon_ns(watch, digest));
	name_suspects(ward);
}

/* A worker's copy of the history has no ending, so this waits for the last to write its own. */
static void close_history(struct watch *watch, struct ward *ward)
{
	struct error problem;
	int ret;

	if (ward->running || ward_is_busy(ward))
		return;
	ret = store_put_history(&watch->store, ward->run, &ward->history, &problem);
	note_stored(watch, ret < 0 ? &problem : NULL);
	pages_publish_ending(watch, ward);
	budget_inherit(&watch->budget, &ward->purse);
}

static void charge(struct watch *watch, struct ward *ward, const struct job *job, bool is_trace,
		   uint64_t cpu_ns)
{
	double *account = job->trigger || is_trace ? &ward->purse.savings_ns :
			  job->is_first		   ? &watch->budget.balance_ns :
						     &ward->purse.routine_ns;

	/* A fixed interval is outside the budget. */
	if (job->trigger || !watch->settings->interval_ns)
		*account -= (double)cpu_ns;
	watch->cpu_ns += cpu_ns;
}

void ward_hear_worker(struct watch *watch, struct ward *ward, struct worker *worker)
{
	autofree struct outcome *outcome = xcalloc(1, sizeof(*outcome));
	struct job *job = &worker->job;
	int status = 0;

	watch->has_news = true;
	if (worker_receive(worker, outcome)) {
		charge(watch, ward, job, outcome->kind == SCAN_TRACE, outcome->cpu_ns);
		if (!job->trigger)
			purse_learn(&ward->purse, outcome->kind, outcome->cpu_ns, job->heap_bytes);
		job->scans[outcome->kind] = false;
		return take_outcome(watch, ward, job, outcome);
	}
	charge(watch, ward, job, job->scans[SCAN_TRACE], worker_reap(worker, &status));
	for (enum scan_kind kind = 0; status && !worker->dismissed && kind < NR_SCAN_KINDS;
	     kind++) {
		ward->failures += job->scans[kind];
		if (job->scans[kind])
			note_failure(ward, kind, "failed",
				     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
							   "its process gave up");
	}
	close_history(watch, ward);
}

static struct ending ending_of(const struct ward *ward, int status)
{
	const struct lookout *lookout = &ward->lookout;
	uint64_t kills = cgroup_gauge_kills(&ward->cgroup);
	struct ending ending = { ENDING_UNKNOWN, time_read_ns(CLOCK_REALTIME),
				 status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN,
				 status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN };
	bool may_be_killed = ending.signal == SIGKILL || (status < 0 && !lookout->exiting);

	if (may_be_killed && kills != UNKNOWN && kills > ward->cgroup_kills)
		ending.cause = ENDING_OOM_KILL;
	else if (lookout->out_of_memory_errors && status != 0 &&
		 time_now_ns() - lookout->out_of_memory_ns < FATAL_ERROR_NS)
		ending.cause = ENDING_OUT_OF_MEMORY;
	else if (ending.signal != UNKNOWN)
		ending.cause = ENDING_SIGNAL;
	else if (ending.status != UNKNOWN || lookout->exiting)
		ending.cause = ENDING_EXIT;
	return ending;
}

static void leave(struct ward *ward)
{
	lookout_stop(&ward->lookout);
	subject_close(&ward->subject, false);
	ward->subject = (struct subject){ 0 };
	close_if_open(&ward->exit_fd);
	ward->exit_fd = -1;
	if (ward->running)
		cgroup_gauge_close(&ward->cgroup);
	ward->running = false;
}

void ward_bury(struct watch *watch, struct ward *ward)
{
	int status = process_exit_status(ward->subject.process, ward->exit_fd);
	autofree char *text = NULL;

	ward_listen(ward);
	ward->history.ending = ending_of(ward, status);
	text = ending_describe(&ward->history.ending);
	leave(ward);
	close_history(watch, ward);
	watch_log(&ward->history.jvm, "%s", text);
	watch->running--;
	watch->has_news = true;
}

bool ward_is_busy(const struct ward *ward)
{
	return ward->workers[ROUTINE_WORKER].pid || ward->workers[URGENT_WORKER].pid;
}

bool ward_is_superseded(const struct watch *watch, const struct ward *ward)
{
	size_t i = watch->wards.len - 1;

	while (watch->wards.items[i]->history.jvm.pid != ward->history.jvm.pid)
		i--;
	return watch->wards.items[i] != ward;
}

void ward_close(struct ward *ward)
{
	for (struct worker *worker = ward->workers; worker < ward->workers + WARD_WORKERS;
	     worker++) {
		worker_dismiss(worker);
		if (worker->pid)
			worker_reap(worker, NULL);
	}
	leave(ward);
	history_free(&ward->history);
	map_free(&ward->suspected);
	for (size_t i = 0; i < NR_TRACKS; i++)
		free(ward->latest[i]);
	free(ward->run);
	free(ward);
}
