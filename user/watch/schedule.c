#include "watch/schedule.h"

#include "base/time.h"
#include "watch/log.h"

/* Of the cgroup, and without probes of the JVM's counters. */
#define CHECK_NS (200 * NS_PER_MS)
#define CALM_CHECK_NS NS_PER_S
/* A collection's end is reported from inside its pause, which a usage reading has to wait out. */
#define FIRST_RETRY_NS (100 * NS_PER_US)
#define LAST_RETRY_NS (50 * NS_PER_MS)
#define LASTING_FAILURE 100
/* With no gap for a usage reading for so long, and in so many collections, the heap counts as full.
 */
#define RESTLESS_NS NS_PER_S
#define RESTLESS_COLLECTIONS 3
#define USAGE_SHARE_OF_BUDGET 0.1
#define IDLE_USAGE_NS (5 * NS_PER_S)
#define LONGEST_WAIT_NS (20 * NS_PER_S)
#define LEAST_TIMEOUT_NS (10 * NS_PER_S)
/* Such a heap can often be read only inside a marking, and few may be long enough. */
#define FULL_HEAP_TIMEOUT_NS (60 * NS_PER_S)
#define TIMEOUT_OVER_COST 10
#define CAPTURES_PER_TRACE 2
#define MAX_URGENT_WORKERS 2
#define MAX_BACK_OFF 8

static void check_trigger(struct watch *watch, struct watched_jvm *watched, enum trigger_kind kind,
			  uint64_t used, uint64_t limit, double threshold)
{
	double level = (double)used / (double)limit;
	bool has_savings = kind == TRIGGER_ERROR || watched->budget.savings_ns >= 0;

	if (used == UNKNOWN || limit == UNKNOWN || !limit ||
	    !trigger_fires(&watched->triggers[kind], MIN(level, 1), threshold, has_savings,
			   time_now_ns()))
		return;
	watched->pending = MAX(watched->pending, kind);
	watched->pending_sampled = false;
	watch->has_news = true;
	if (kind == TRIGGER_ERROR)
		watch_log(&watched->history.jvm, "%s", trigger_reasons[kind]);
	else
		watch_log(&watched->history.jvm, "%s: %.0f%%", trigger_reasons[kind], 100 * level);
}

static void check_cgroup(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct cgroup_memory *memory = &watched->cgroup_now;
	bool polling = gc_monitor_fd(&watched->monitor) < 0;
	uint64_t kills = cgroup_gauge_kills(&watched->cgroup);

	/* The kernel counts a kill as it strikes: one that this JVM has outlived was another's. */
	if (kills == watched->cgroup_kills_seen && kills != watched->cgroup_kills &&
	    source_state(watched->jvm.source) != SOURCE_GONE)
		watched->cgroup_kills = kills;
	watched->cgroup_kills_seen = kills;
	if (polling)
		watched_jvm_poll(watched);
	*memory = cgroup_gauge_read(&watched->cgroup);
	check_trigger(watch, watched, TRIGGER_CGROUP, memory->usage, memory->limit,
		      watch->settings->cgroup_threshold);
	watched->next_check_ns =
		now_ns + (polling || memory->usage > memory->limit / 2 ? CHECK_NS : CALM_CHECK_NS);
}

/* For each usage reading that a pause has prevented. */
static void check_restless(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	uint64_t pauses = gc_monitor_pauses(&watched->monitor);

	if (!watched->retry_ns) {
		watched->busy_since_ns = now_ns;
		watched->pauses_when_busy = pauses;
	}
	if (gc_is_readable_in_collections(watched->jvm.gc) &&
	    now_ns - watched->busy_since_ns > RESTLESS_NS &&
	    pauses >= watched->pauses_when_busy + RESTLESS_COLLECTIONS)
		check_trigger(watch, watched, TRIGGER_HEAP, 1, 1, 1);
}

/* Returns whether this is a quiet point just after a collection. */
static bool read_usage(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	const struct heap_usage *heap = &watched->monitor.heap;
	uint64_t cpu_ns = time_read_ns(CLOCK_THREAD_CPUTIME_ID);
	bool collected = watched->monitor.collected;
	struct error problem = { 0 };
	int ret = gc_monitor_read_usage(&watched->monitor, &problem);

	watched->failed_usage_reads =
		ret < 0 && ret != -EBUSY ? watched->failed_usage_reads + 1 : 0;
	if (watched->failed_usage_reads == LASTING_FAILURE) {
		watched->failures++;
		watch_log(&watched->history.jvm, "cannot list the heap: %s", problem.message);
	}
	if (ret == -EBUSY)
		check_restless(watch, watched, now_ns);
	if (ret < 0) {
		watched->retry_ns = MIN(MAX(2 * watched->retry_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
		watched->retry_at_ns = now_ns + watched->retry_ns;
		return false;
	}
	cpu_ns = time_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	watched->retry_ns = 0;
	watched->usage_read_ns = now_ns;
	watched->usage_gap_ns = (uint64_t)MIN((double)(cpu_ns * watch->running) /
						      (USAGE_SHARE_OF_BUDGET * watch->budget.rate),
					      IDLE_USAGE_NS);
	if (collected || (watched->passed_over && heap->has_eden)) {
		watched->survived = heap->survived;
		check_trigger(watch, watched, TRIGGER_HEAP, heap->survived, heap->max_capacity,
			      watch->settings->heap_threshold);
	}
	watched->passed_over = false;
	return collected;
}

/*
 * Usage readings are rationed, but only by passing over collections: a late one would count new
 * garbage as having survived, unless that lies in an eden. A heap that is over half way to its
 * threshold gets four times as many.
 */
static bool read_usage_if_due(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct gc_monitor *monitor = &watched->monitor;
	bool filling = (double)watched->survived >
		       watch->settings->heap_threshold / 2 * (double)monitor->heap.max_capacity;
	uint64_t since_ns = now_ns - watched->usage_read_ns;

	if (watched->retry_ns)
		return now_ns >= watched->retry_at_ns && read_usage(watch, watched, now_ns);
	if (!watched->ready_ns && since_ns < watched->usage_gap_ns / (filling ? 4 : 1)) {
		watched->passed_over |= monitor->collected;
		monitor->collected = false;
	}
	return (monitor->collected || since_ns >= IDLE_USAGE_NS) &&
	       read_usage(watch, watched, now_ns);
}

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
			(job.trigger == TRIGGER_HEAP ? FULL_HEAP_TIMEOUT_NS : LEAST_TIMEOUT_NS) +
			(uint64_t)(TIMEOUT_OVER_COST * scan_guess_ns(kind, job.heap_bytes));
	watched->since_trace = job.scans[SCAN_TRACE] ? 0 : watched->since_trace + 1;
	watched->captured_ns = now_ns;
	watched->ready_ns = 0;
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
		start(watch, watched,
		      (struct capture_job){ { true, true, true }, .trigger = watched->pending },
		      URGENT_WORKER, now_ns);
		watched->pending = TRIGGER_NONE;
	} else if (!routine->pid && !watched->pending_sampled) {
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
	if (watched_jvm_is_busy(watched) || watched->pending ||
	    count_workers(watch, ROUTINE_WORKER) || !watched->usage_read_ns)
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
	bool quiet;

	if (watched->errors_answered != watched->monitor.out_of_memory_errors) {
		watched->errors_answered = watched->monitor.out_of_memory_errors;
		check_trigger(watch, watched, TRIGGER_ERROR, 1, 1, 1);
	}
	if (now_ns >= watched->next_check_ns)
		check_cgroup(watch, watched, now_ns);
	quiet = read_usage_if_due(watch, watched, now_ns);
	if (watched->pending)
		answer_trigger(watch, watched, now_ns);
	watched->due_ns = plan(watch, watched, quiet, now_ns);
	watched->due_ns = MIN(watched->due_ns, watched->next_check_ns);
	if (watched->retry_ns)
		watched->due_ns = MIN(watched->due_ns, watched->retry_at_ns);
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
