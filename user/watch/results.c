#include "watch/results.h"

#include <sys/wait.h>

#include "base/time.h"
#include "export/verdict_words.h"
#include "model/owner_detail.h"
#include "watch/log.h"
#include "watch/pages.h"

/* A suspect that comes and goes is not logged each time. */
#define REMINDER_NS (3600 * NS_PER_S)

static void log_suspects(struct watched_jvm *watched)
{
	uint64_t now_ns = time_now_ns();

	if (now_ns - watched->suspected_ns > REMINDER_NS) {
		text_map_free(&watched->suspected);
		watched->suspected_ns = now_ns;
		watched->borrowed_traces = watched->followings = 0;
	}
	for (size_t i = 0; i < watched->verdict.suspects.count; i++) {
		const struct suspect *suspect = &watched->verdict.suspects.all[i];
		autofree char *name = verdict_words_series(suspect->series, suspect->count);
		autofree char *growth = verdict_words_growth(suspect);

		if (!(*text_map_at(&watched->suspected, suspect->series->name))++)
			watch_log(&watched->history.jvm, "leak suspect: %s; %s", name, growth);
	}
}

void results_judge(struct watch *watch, struct watched_jvm *watched)
{
	struct signs signs = history_signs(&watched->history);

	watched->has_signs = signs_any(&signs);
	watched->verdict = history_judge(&watched->history);
	watch->has_news = true;
	if (watched->running)
		log_suspects(watched);
}

void results_note_stored(struct watch *watch, const struct error *problem)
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
			 enum failure_cause cause, const char *why)
{
	struct failures *failures = &watched->history.failures[kind == SCAN_TRACE];
	unsigned count = ++watched->failures_in_a_row[kind];

	if (kind != SCAN_ALLOC) {
		failures->since_ns =
			failures->count++ ? failures->since_ns : time_read_ns(CLOCK_REALTIME);
		failures->cause = cause;
		DETAIL_SET(failures->reason, why);
	}
	if (powerof2(count))
		watch_log(&watched->history.jvm, "a %s %s: %s",
			  kind == SCAN_ALLOC ? "sampling of allocations" : scan_kind_names[kind],
			  how, why);
}

static void take_outcome(struct watch *watch, struct watched_jvm *watched,
			 const struct capture_job *job, struct outcome *outcome)
{
	uint64_t now_ns = time_read_ns(CLOCK_REALTIME);
	struct digest *digest = &outcome->digest;
	enum scan_kind kind = outcome->kind;

	if (outcome->status < 0) {
		watched->failures++;
		if (outcome->status != -ESRCH)
			note_failure(watched, kind, "failed", outcome->cause,
				     outcome->problem.message);
		return;
	}
	watched->scans[kind]++;
	watched->bytes_skipped += outcome->bytes_skipped == UNKNOWN ? 0 : outcome->bytes_skipped;
	store_account(&watch->store, outcome->store_growth);
	if (*outcome->path)
		results_note_stored(watch, outcome->store_status ? &outcome->store_problem : NULL);
	if (job->trigger && !outcome->store_status)
		watch_log(&watched->history.jvm, "saved a %s as %s", scan_kind_names[kind],
			  outcome->path);
	if (!outcome->complete) {
		watched->incomplete++;
		return note_failure(watched, kind, "is incomplete", outcome->cause,
				    outcome->problem.message);
	}
	watched->failures_in_a_row[kind] = 0;
	if (!outcome->has_digest)
		return;
	/* The clock may have been set back since. */
	digest->point.time_ns = MIN(digest->point.time_ns, now_ns - now_ns % NS_PER_MS);
	watched->latest[digest->track] =
		watched->latest[digest->track] ?: xcalloc(1, sizeof(*digest));
	*watched->latest[digest->track] = *digest;
	history_add(&watched->history, digest, worker_horizon_ns(watch, digest));
}

void results_store_history(struct watch *watch, const struct watched_jvm *watched)
{
	struct error problem;
	int ret = store_put_history(&watch->store, watched->run, &watched->history, &problem);

	results_note_stored(watch, ret < 0 ? &problem : NULL);
}

void results_close_history(struct watch *watch, struct watched_jvm *watched)
{
	if (!watched->running && !watched->workers[LAST_WORKER].pid) {
		remains_release(watched->remains);
		watched->remains = NULL;
	}
	if (watched->running || watched_jvm_is_busy(watched))
		return;
	results_store_history(watch, watched);
	pages_publish_ending(watch, watched);
	budget_inherit(&watch->budget, &watched->budget);
}

static void charge(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		   bool is_trace, uint64_t cpu_ns, uint64_t jvm_cost_ns)
{
	double *account = job->sampling_ns	   ? &watched->budget.allocations_ns :
			  job->trigger || is_trace ? &watched->budget.savings_ns :
			  job->is_first		   ? &watch->budget.balance_ns :
						     &watched->budget.routine_ns;

	/* A fixed interval is outside the budget. */
	if (job->trigger || !watch->settings->interval_ns)
		*account -= (double)(cpu_ns + jvm_cost_ns);
	watch->cpu_ns += cpu_ns;
}

void results_on_worker(struct watch *watch, struct watched_jvm *watched, struct worker *worker)
{
	autofree struct outcome *outcome = xcalloc(1, sizeof(*outcome));
	struct capture_job *job = &worker->job;
	int status = 0;

	watch->has_news = true;
	if (worker_receive(worker, outcome)) {
		charge(watch, watched, job, outcome->kind == SCAN_TRACE, outcome->cpu_ns,
		       outcome->jvm_cost_ns);
		if (!job->trigger)
			jvm_budget_learn(&watched->budget, outcome->kind, outcome->cpu_ns,
					 job->heap_bytes);
		job->scans[outcome->kind] = false;
		take_outcome(watch, watched, job, outcome);
		return results_judge(watch, watched);
	}
	charge(watch, watched, job, job->scans[SCAN_TRACE], worker_reap(worker, &status), 0);
	for (enum scan_kind kind = 0; status && !worker->cancelled && kind < NR_SCAN_KINDS;
	     kind++) {
		watched->failures += job->scans[kind];
		if (job->scans[kind])
			note_failure(watched, kind, "failed", FAILURE_OTHER,
				     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
							   "its process gave up");
	}
	if (status)
		results_judge(watch, watched);
	/* No worker has written that down. */
	if (watched->running && watched->verdict.failures)
		results_store_history(watch, watched);
	results_close_history(watch, watched);
}
