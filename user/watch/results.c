#include "watch/results.h"

#include <sys/wait.h>

#include "base/time.h"
#include "watch/log.h"
#include "watch/pages.h"

/* A suspect that comes and goes is not logged each time. */
#define REMINDER_NS (3600 * NS_PER_S)

static void name_suspects(struct watched_jvm *watched)
{
	struct verdict verdict = watched->verdict = history_judge(&watched->history);
	uint64_t now_ns = time_now_ns();

	if (now_ns - watched->suspected_ns > REMINDER_NS) {
		text_map_free(&watched->suspected);
		watched->suspected_ns = now_ns;
	}
	for (size_t i = 0; i < verdict.count; i++) {
		const struct series *series = verdict.suspects[i].series;
		autofree char *text = suspect_describe(&verdict.suspects[i]);
		autofree char *key = xasprintf("%d %s", (int)series->kind, series->name);

		if (!(*text_map_at(&watched->suspected, key))++)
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

void results_close_history(struct watch *watch, struct watched_jvm *watched)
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

void results_on_worker(struct watch *watch, struct watched_jvm *watched, struct worker *worker)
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
	results_close_history(watch, watched);
}
