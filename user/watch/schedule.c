#include "watch/schedule.h"

#include "base/time.h"
#include "watch/log.h"
#include "watch/readings.h"

#define LONGEST_WAIT_NS (20 * NS_PER_S)
#define LEAST_TIMEOUT_NS (10 * NS_PER_S)
/* Such a heap can often be read only inside a marking, and few may be long enough. */
#define FULL_HEAP_TIMEOUT_NS (60 * NS_PER_S)
#define TIMEOUT_OVER_COST 10
#define CAPTURES_PER_TRACE 2
#define MAX_URGENT_WORKERS 2
#define MAX_BACK_OFF 8
/* Between traces that come without a census. A JVM's first minutes would pass for a leak. */
#define VERDICT_GAP_NS (20 * NS_PER_S)
#define NAME_GAP_NS (10 * NS_PER_S)
#define MAX_BORROWED_TRACES 4
#define SAMPLING_NS (10 * NS_PER_S)
#define FOLLOWING_TIMES 3
#define MAX_FOLLOWINGS 4

static size_t count_workers(const struct watch *watch, size_t slot)
{
	size_t count = 0;

	vec_for_each(watched, &watch->jvms)
		count += (*watched)->workers[slot].pid != 0;
	return count;
}

static void start(struct watch *watch, struct watched_jvm *watched, struct capture_job job,
		  size_t slot, uint64_t now_ns)
{
	int ret;

	job.heap_bytes =
		watched->usage_read_ns ? watched->monitor.heap.used : watched->history.max_heap;
	job.old_cycle = watched->earlier_old_cycles + watched->monitor.old_cycles;
	for (enum scan_kind kind = 0; kind < NR_SCAN_KINDS; kind++)
		job.timeouts_ns[kind] =
			(trigger_is_of_full_heap(job.trigger) ? FULL_HEAP_TIMEOUT_NS :
								LEAST_TIMEOUT_NS) +
			(uint64_t)(TIMEOUT_OVER_COST * scan_guess_ns(kind, job.heap_bytes));
	if (job.scans[SCAN_TRACE]) {
		watched->since_trace = 0;
		watched->traced_ns = now_ns;
	}
	if (job.scans[SCAN_SAMPLE] || job.scans[SCAN_CENSUS]) {
		watched->since_trace += !job.scans[SCAN_TRACE];
		watched->captured_ns = now_ns;
		watched->ready_ns = 0;
	}
	ret = worker_start(watch, watched, &job, &watched->workers[slot]);
	watched->failures += ret < 0;
	if (ret < 0 && powerof2(watched->failures))
		watch_log(&watched->history.jvm, "cannot start a capture: %s", strerror(-ret));
}

/* One that has to wait for an earlier one's trace gets its sample at once: the JVM may not last. */
static void answer_trigger(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct worker *routine = &watched->workers[ROUTINE_WORKER];

	if (!routine->job.trigger)
		worker_cancel(routine);
	if (!watched->workers[URGENT_WORKER].pid &&
	    count_workers(watch, URGENT_WORKER) < MAX_URGENT_WORKERS) {
		bool takes_all = watched->pending != TRIGGER_FILLING;

		start(watch, watched,
		      (struct capture_job){ { takes_all, takes_all, true },
					    .trigger = watched->pending,
					    .traces_first = watched->pending <= TRIGGER_HEAP &&
							    watched->fills_fast },
		      URGENT_WORKER, now_ns);
		watched->pending = TRIGGER_NONE;
	} else if (!routine->pid && !watched->pending_sampled &&
		   watched->pending != TRIGGER_FILLING) {
		start(watch, watched, (struct capture_job){ { true }, .trigger = watched->pending },
		      ROUTINE_WORKER, now_ns);
		watched->pending_sampled = true;
	}
}

/* A trace that keeps running out of time or memory is tried ever more seldom. */
static bool trace_is_due(const struct watched_jvm *watched)
{
	return watched->since_trace + 1 >=
	       (unsigned)CAPTURES_PER_TRACE
		       << MIN(watched->failures_in_a_row[SCAN_TRACE], MAX_BACK_OFF);
}

static bool may_start(const struct watch *watch, const struct watched_jvm *watched)
{
	return !watched->workers[URGENT_WORKER].pid && !watched->pending &&
	       !count_workers(watch, ROUTINE_WORKER) && watched->usage_read_ns;
}

/* While a verdict or a name is missing, traces do not wait for a census, or for a collection. */
static void plan_trace(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct jvm_budget *budget = &watched->budget;
	bool is_wanted = watched->has_signs && watched->verdict.health != HEALTH_LEAKING;
	uint64_t gap_ns;

	budget->need = is_wanted && watched->borrowed_traces < MAX_BORROWED_TRACES ? NEED_NAME :
		       suspects_evidence(&watched->history, TRACK_REACHABLE) < TREND_MIN_READINGS ?
										     NEED_VERDICT :
										     NEED_LITTLE;
	gap_ns = (budget->need == NEED_NAME ? NAME_GAP_NS : VERDICT_GAP_NS)
		 << MIN(watched->failures_in_a_row[SCAN_TRACE], MAX_BACK_OFF);
	if (budget->need == NEED_LITTLE || !watched->captured_ns ||
	    now_ns < (watched->traced_ns ?: watched->began_ns) + gap_ns ||
	    !may_start(watch, watched) ||
	    !jvm_budget_affords(budget, &watch->budget, SCAN_TRACE, watched->monitor.heap.used))
		return;
	watched->borrowed_traces += budget->need == NEED_NAME;
	start(watch, watched, (struct capture_job){ .scans[SCAN_TRACE] = true }, ROUTINE_WORKER,
	      now_ns);
}

static bool lacks_origin(const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->suspects.count; i++) {
		const struct owner_detail *detail = verdict->suspects.all[i].series->detail;

		if (detail && !*detail->made_at)
			return true;
	}
	return false;
}

/* Objects are followed only for a suspect's sake, and then for longer each time. */
static void plan_allocations(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	uint64_t interval_ns = watch->settings->interval_ns;
	struct capture_job job = {
		.scans[SCAN_ALLOC] = true,
		.sampling_ns = MIN(MAX(interval_ns ?: SAMPLING_NS, NS_PER_S), SAMPLING_NS),
		.follows = lacks_origin(&watched->verdict) && watched->followings < MAX_FOLLOWINGS
	};
	uint64_t gap_ns = MAX(job.sampling_ns, interval_ns)
			  << MIN(watched->failures_in_a_row[SCAN_ALLOC], MAX_BACK_OFF);

	if (count_workers(watch, ALLOC_WORKER) || !watched->captured_ns ||
	    (watched->sampled_ns && now_ns < watched->sampled_ns + gap_ns) ||
	    !jvm_budget_affords(&watched->budget, &watch->budget, SCAN_ALLOC, 0))
		return;
	if (job.follows)
		job.sampling_ns *= FOLLOWING_TIMES << watched->followings++;
	watched->sampled_ns = now_ns;
	start(watch, watched, job, ALLOC_WORKER, now_ns);
}

/* Returns when it may next be due. */
static uint64_t plan(struct watch *watch, struct watched_jvm *watched, bool quiet, uint64_t now_ns)
{
	uint64_t interval_ns = watch->settings->interval_ns,
		 heap_bytes = watched->monitor.heap.used;
	uint64_t period_ns = interval_ns ?: budget_period_ns(now_ns - watched->began_ns);
	/* Of a fixed interval, the last quarter is for a collection to come. */
	uint64_t wait_ns = interval_ns ? interval_ns / 4 : LONGEST_WAIT_NS;
	uint64_t from_ns = watched->captured_ns + period_ns - (interval_ns ? wait_ns : 0);
	const struct jvm_budget *jvm_budget = &watched->budget;
	enum scan_kind kind = interval_ns ? SCAN_CENSUS :
					    jvm_budget_choose(jvm_budget, &watch->budget,
							      watch->running, heap_bytes);
	struct capture_job job = { .is_first = !watched->captured_ns };

	if (!job.is_first) {
		if (now_ns < from_ns)
			return from_ns;
		if (!interval_ns &&
		    !jvm_budget_affords(jvm_budget, &watch->budget, kind, heap_bytes))
			return UNKNOWN;
		watched->ready_ns = watched->ready_ns ?: interval_ns ? from_ns : now_ns;
		if (!quiet && now_ns < watched->ready_ns + wait_ns)
			return watched->ready_ns + wait_ns;
	}
	if (!may_start(watch, watched))
		return UNKNOWN;
	job.scans[job.is_first && !interval_ns ? SCAN_SAMPLE : kind] = true;
	job.scans[SCAN_TRACE] = trace_is_due(watched) &&
				(interval_ns || jvm_budget_affords(jvm_budget, &watch->budget,
								   SCAN_TRACE, heap_bytes));
	start(watch, watched, job, ROUTINE_WORKER, now_ns);
	/* An early capture does not shorten the next interval. */
	if (interval_ns && !job.is_first)
		watched->captured_ns = MAX(now_ns, from_ns + wait_ns);
	return UNKNOWN;
}

static void schedule_jvm(struct watch *watch, struct watched_jvm *watched)
{
	uint64_t now_ns = time_now_ns();
	bool quiet = readings_take(watch, watched, now_ns);

	if (watched->pending)
		answer_trigger(watch, watched, now_ns);
	watched->due_ns = plan(watch, watched, quiet, now_ns);
	watched->due_ns = MIN(watched->due_ns, readings_due_ns(watched));
	if (!watch->settings->interval_ns)
		plan_trace(watch, watched, now_ns);
	if (watch->settings->samples_allocations)
		plan_allocations(watch, watched, now_ns);
}

void schedule_post_mortem(struct watch *watch, struct watched_jvm *watched)
{
	watched->triggers[TRIGGER_END].count++;
	start(watch, watched,
	      (struct capture_job){ .scans[SCAN_TRACE] = true, .trigger = TRIGGER_END },
	      LAST_WORKER, time_now_ns());
}

static int by_last_capture(const void *a, const void *b)
{
	return COMPARE((*(struct watched_jvm *const *)a)->captured_ns,
		       (*(struct watched_jvm *const *)b)->captured_ns);
}

/* One routine capture runs at a time, so the JVM that has waited longest is asked first. */
void schedule_run(struct watch *watch)
{
	autovec VEC(struct watched_jvm *) queue = { 0 };

	vec_for_each(watched, &watch->jvms)
		if ((*watched)->running)
			vec_push(&queue, *watched);
	vec_sort(&queue, by_last_capture);
	vec_for_each(watched, &queue)
		schedule_jvm(watch, *watched);
}
