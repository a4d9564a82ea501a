#include "watch/schedule.h"

#include "base/time.h"
#include "watch/log.h"

/* Of the cgroup, and without probes of the JVM's counters. */
#define CHECK_NS (200 * NS_PER_MS)
#define CALM_CHECK_NS NS_PER_S
/* A collection's end is reported from inside its pause, which a glance has to wait out. */
#define FIRST_RETRY_NS (100 * NS_PER_US)
#define LAST_RETRY_NS (50 * NS_PER_MS)
#define LASTING_FAILURE 100
#define GLANCE_SHARE_OF_BUDGET 0.1
#define IDLE_GLANCE_NS (5 * NS_PER_S)
#define LONGEST_WAIT_NS (20 * NS_PER_S)
#define LEAST_TIMEOUT_NS (10 * NS_PER_S)
#define TIMEOUT_OVER_COST 10
#define CAPTURES_PER_TRACE 2
#define MAX_URGENT_WORKERS 2
#define MAX_BACK_OFF 8

static void pull(struct watch *watch, struct ward *ward, enum trigger_kind kind, uint64_t used,
		 uint64_t limit, double threshold)
{
	double level = (double)used / (double)limit;
	bool solvent = kind == TRIGGER_ERROR || ward->purse.savings_ns >= 0;

	if (used == UNKNOWN || limit == UNKNOWN || !limit ||
	    !trigger_fires(&ward->triggers[kind], MIN(level, 1), threshold, solvent, time_now_ns()))
		return;
	ward->pending = MAX(ward->pending, kind);
	ward->pending_sampled = false;
	watch->has_news = true;
	if (kind == TRIGGER_ERROR)
		watch_log(&ward->history.jvm, "%s", trigger_reasons[kind]);
	else
		watch_log(&ward->history.jvm, "%s: %.0f%%", trigger_reasons[kind], 100 * level);
}

static void check(struct watch *watch, struct ward *ward, uint64_t now_ns)
{
	struct cgroup_memory *memory = &ward->cgroup_now;
	bool polling = lookout_fd(&ward->lookout) < 0;
	uint64_t kills = cgroup_gauge_kills(&ward->cgroup);

	/* The kernel counts a kill as it strikes: one that this JVM has outlived was another's. */
	if (kills == ward->cgroup_kills_seen && kills != ward->cgroup_kills &&
	    process_state(ward->subject.process) != PROCESS_GONE)
		ward->cgroup_kills = kills;
	ward->cgroup_kills_seen = kills;
	if (polling)
		ward_listen(ward);
	*memory = cgroup_gauge_read(&ward->cgroup);
	pull(watch, ward, TRIGGER_CGROUP, memory->usage, memory->limit,
	     watch->settings->cgroup_threshold);
	ward->next_check_ns =
		now_ns + (polling || memory->usage > memory->limit / 2 ? CHECK_NS : CALM_CHECK_NS);
}

/* Returns whether this is a quiet point just after a collection. */
static bool glance(struct watch *watch, struct ward *ward, uint64_t now_ns)
{
	const struct glance *heap = &ward->lookout.heap;
	uint64_t cpu_ns = time_read_ns(CLOCK_THREAD_CPUTIME_ID);
	bool collected = ward->lookout.collected;
	struct error problem = { 0 };
	int ret = lookout_glance(&ward->lookout, &problem);

	ward->failed_glances = ret < 0 && ret != -EBUSY ? ward->failed_glances + 1 : 0;
	if (ward->failed_glances == LASTING_FAILURE) {
		ward->failures++;
		watch_log(&ward->history.jvm, "cannot list the heap: %s", problem.message);
	}
	if (ret < 0) {
		ward->retry_ns = MIN(MAX(2 * ward->retry_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
		ward->retry_at_ns = now_ns + ward->retry_ns;
		return false;
	}
	cpu_ns = time_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	ward->retry_ns = 0;
	ward->glanced_ns = now_ns;
	ward->glance_gap_ns = (uint64_t)MIN((double)(cpu_ns * watch->running) /
						    (GLANCE_SHARE_OF_BUDGET * watch->budget.rate),
					    IDLE_GLANCE_NS);
	if (collected || (ward->passed_over && heap->has_eden)) {
		ward->survived = heap->survived;
		pull(watch, ward, TRIGGER_HEAP, heap->survived, heap->max_capacity,
		     watch->settings->heap_threshold);
	}
	ward->passed_over = false;
	return collected;
}

/*
 * Glances are rationed, but only by passing over collections: a late one would count new garbage as
 * having survived, unless that lies in an eden. A heap that is over half way to its threshold gets
 * four times as many.
 */
static bool look(struct watch *watch, struct ward *ward, uint64_t now_ns)
{
	struct lookout *lookout = &ward->lookout;
	bool filling = (double)ward->survived >
		       watch->settings->heap_threshold / 2 * (double)lookout->heap.max_capacity;
	uint64_t since_ns = now_ns - ward->glanced_ns;

	if (ward->retry_ns)
		return now_ns >= ward->retry_at_ns && glance(watch, ward, now_ns);
	if (!ward->ready_ns && since_ns < ward->glance_gap_ns / (filling ? 4 : 1)) {
		ward->passed_over |= lookout->collected;
		lookout->collected = false;
	}
	return (lookout->collected || since_ns >= IDLE_GLANCE_NS) && glance(watch, ward, now_ns);
}

static size_t count_workers(const struct watch *watch, size_t slot)
{
	size_t count = 0;

	vec_for_each(ward, &watch->wards)
		count += (*ward)->workers[slot].pid != 0;
	return count;
}

static void start(struct watch *watch, struct ward *ward, struct job job, size_t slot,
		  uint64_t now_ns)
{
	int ret;

	job.heap_bytes = ward->lookout.heap.used;
	job.old_cycle = ward->earlier_old_cycles + ward->lookout.old_cycles;
	for (enum scan_kind kind = 0; kind < NR_SCAN_KINDS; kind++)
		job.timeouts_ns[kind] =
			LEAST_TIMEOUT_NS +
			(uint64_t)(TIMEOUT_OVER_COST * scan_guess_ns(kind, job.heap_bytes));
	ward->since_trace = job.scans[SCAN_TRACE] ? 0 : ward->since_trace + 1;
	ward->captured_ns = now_ns;
	ward->ready_ns = 0;
	ret = worker_start(watch, ward, &job, &ward->workers[slot]);
	ward->failures += ret < 0;
	if (ret < 0 && powerof2(ward->failures))
		watch_log(&ward->history.jvm, "cannot start a capture: %s", strerror(-ret));
}

/* One that has to wait for an earlier one's trace gets its sample at once: the JVM may not last. */
static void answer_trigger(struct watch *watch, struct ward *ward, uint64_t now_ns)
{
	struct worker *routine = &ward->workers[ROUTINE_WORKER];

	if (!routine->job.trigger)
		worker_dismiss(routine);
	if (!ward->workers[URGENT_WORKER].pid &&
	    count_workers(watch, URGENT_WORKER) < MAX_URGENT_WORKERS) {
		start(watch, ward, (struct job){ { true, true, true }, .trigger = ward->pending },
		      URGENT_WORKER, now_ns);
		ward->pending = TRIGGER_NONE;
	} else if (!routine->pid && !ward->pending_sampled) {
		start(watch, ward, (struct job){ { true }, .trigger = ward->pending },
		      ROUTINE_WORKER, now_ns);
		ward->pending_sampled = true;
	}
}

/* A trace that keeps running out of time or memory is tried ever more seldom. */
static bool trace_is_due(const struct ward *ward)
{
	return ward->since_trace + 1 >= (unsigned)CAPTURES_PER_TRACE << MIN(
						ward->failures_in_a_row[SCAN_TRACE], MAX_BACK_OFF);
}

/* Returns when it may next be due. */
static uint64_t plan(struct watch *watch, struct ward *ward, bool quiet, uint64_t now_ns)
{
	uint64_t interval_ns = watch->settings->interval_ns, heap_bytes = ward->lookout.heap.used;
	uint64_t period_ns = interval_ns ?: budget_period_ns(now_ns - ward->began_ns);
	/* Of a fixed interval, the last quarter is for a collection to come. */
	uint64_t wait_ns = interval_ns ? interval_ns / 4 : LONGEST_WAIT_NS;
	uint64_t from_ns = ward->captured_ns + period_ns - (interval_ns ? wait_ns : 0);
	const struct purse *purse = &ward->purse;
	enum scan_kind kind =
		interval_ns ? SCAN_CENSUS :
			      purse_choose(purse, &watch->budget, watch->running, heap_bytes);
	struct job job = { .is_first = !ward->captured_ns };

	if (!job.is_first) {
		if (now_ns < from_ns)
			return from_ns;
		if (!interval_ns && !purse_affords(purse, &watch->budget, kind, heap_bytes))
			return UNKNOWN;
		ward->ready_ns = ward->ready_ns ?: interval_ns ? from_ns : now_ns;
		if (!quiet && now_ns < ward->ready_ns + wait_ns)
			return ward->ready_ns + wait_ns;
	}
	if (ward_is_busy(ward) || ward->pending || count_workers(watch, ROUTINE_WORKER) ||
	    !ward->glanced_ns)
		return UNKNOWN;
	job.scans[job.is_first && !interval_ns ? SCAN_SAMPLE : kind] = true;
	job.scans[SCAN_TRACE] =
		trace_is_due(ward) &&
		(interval_ns || purse_affords(purse, &watch->budget, SCAN_TRACE, heap_bytes));
	start(watch, ward, job, ROUTINE_WORKER, now_ns);
	/* An early capture does not shorten the next interval. */
	if (interval_ns && !job.is_first)
		ward->captured_ns = MAX(now_ns, from_ns + wait_ns);
	return UNKNOWN;
}

static void tend(struct watch *watch, struct ward *ward)
{
	uint64_t now_ns = time_now_ns();
	bool quiet;

	if (ward->errors_answered != ward->lookout.out_of_memory_errors) {
		ward->errors_answered = ward->lookout.out_of_memory_errors;
		pull(watch, ward, TRIGGER_ERROR, 1, 1, 1);
	}
	if (now_ns >= ward->next_check_ns)
		check(watch, ward, now_ns);
	quiet = look(watch, ward, now_ns);
	if (ward->pending)
		answer_trigger(watch, ward, now_ns);
	ward->due_ns = plan(watch, ward, quiet, now_ns);
	ward->due_ns = MIN(ward->due_ns, ward->next_check_ns);
	if (ward->retry_ns)
		ward->due_ns = MIN(ward->due_ns, ward->retry_at_ns);
}

static int by_last_capture(const void *a, const void *b)
{
	return COMPARE((*(struct ward *const *)a)->captured_ns,
		       (*(struct ward *const *)b)->captured_ns);
}

/* One routine capture runs at a time, so the JVM that has waited longest is asked first. */
void schedule_tend(struct watch *watch)
{
	autovec VEC(struct ward *) queue = { 0 };

	vec_for_each(ward, &watch->wards)
		if ((*ward)->running)
			vec_push(&queue, *ward);
	vec_sort(&queue, by_last_capture);
	vec_for_each(ward, &queue)
		tend(watch, *ward);
}
