#include "watch/readings.h"

#include "target/resident.h"
#include "watch/log.h"
#include "watch/results.h"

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
#define USAGE_BURST 8
#define IDLE_USAGE_NS (5 * NS_PER_S)
/* A heap that will be full so soon is traced at once, when it is that full. */
#define FILLING_NS (3 * NS_PER_S)
#define FILLING_LEVEL 0.05
/* Of the heap. With next to no room left, any growth would count as fast. */
#define LEAST_FAST_GROWTH 0.02
/* Of the threshold: what a trace must have reached, or the rest is taken for garbage. */
#define LEAST_REACHED 0.8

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
	watched->history.cgroup_usage = memory->usage;
	watched->history.cgroup_limit = memory->limit;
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
	watched->is_restless = gc_is_readable_in_collections(watched->jvm.gc) &&
			       now_ns - watched->busy_since_ns > RESTLESS_NS &&
			       pauses >= watched->pauses_when_busy + RESTLESS_COLLECTIONS;
	if (watched->is_restless)
		check_trigger(watch, watched, TRIGGER_HEAP, 1, 1, 1);
}

static bool is_over_half(const struct watch *watch, const struct watched_jvm *watched)
{
	return (double)watched->survived >
	       watch->settings->heap_threshold / 2 * (double)watched->history.max_heap;
}

/* `before` is what was in use at the last usage reading, which was `since_ns` ago; or UNKNOWN. */
static void check_heap(struct watch *watch, struct watched_jvm *watched, uint64_t before,
		       uint64_t since_ns)
{
	const struct heap_usage *heap = &watched->monitor.heap;
	double threshold = watch->settings->heap_threshold;
	double growth = (double)heap->survived - (double)before,
	       room = (double)heap->max_capacity - (double)heap->survived;

	watched->survived = heap->survived;
	watched->is_survived_new = true;
	/* A leap may have taken far less time than has passed. */
	watched->fills_fast =
		growth > LEAST_FAST_GROWTH * (double)heap->max_capacity &&
		(growth * FILLING_NS > room * (double)since_ns ||
		 (heap->has_eden && growth > FILLING_LEVEL * (double)heap->max_capacity));
	if (watched->fills_fast && (double)heap->survived < threshold * (double)heap->max_capacity)
		check_trigger(watch, watched, TRIGGER_FILLING, heap->survived, heap->max_capacity,
			      FILLING_LEVEL);
	check_trigger(watch, watched, TRIGGER_HEAP, heap->survived, heap->max_capacity, threshold);
}

/* Returns whether this is a quiet point just after a collection. */
static bool read_usage(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	const struct heap_usage *heap = &watched->monitor.heap;
	uint64_t cpu_ns = time_read_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t before = watched->usage_read_ns ? heap->used : UNKNOWN,
		 since_ns = now_ns - watched->usage_read_ns;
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
	watched->usage_paid_ns =
		MIN(MAX(watched->usage_paid_ns, now_ns) +
			    watched->usage_gap_ns / (is_over_half(watch, watched) ? 4 : 1),
		    now_ns + USAGE_BURST * watched->usage_gap_ns);
	watched->is_restless = false;
	if (collected || (watched->passed_over && heap->has_eden))
		check_heap(watch, watched, before, since_ns);
	watched->passed_over = false;
	return collected;
}

/*
 * Usage readings are rationed, but only by passing over collections: a late one would count new
 * garbage as having survived, unless that lies in an eden. A heap that is over half way to its
 * threshold gets four times as many. A few may come in a row after a calm stretch.
 */
static bool read_usage_if_due(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct gc_monitor *monitor = &watched->monitor;
	uint64_t since_ns = now_ns - watched->usage_read_ns;

	if (watched->retry_ns)
		return now_ns >= watched->retry_at_ns && read_usage(watch, watched, now_ns);
	if (!watched->ready_ns &&
	    watched->usage_paid_ns > now_ns + (USAGE_BURST - 1) * watched->usage_gap_ns) {
		watched->passed_over |= monitor->collected;
		monitor->collected = false;
	}
	return (monitor->collected || since_ns >= IDLE_USAGE_NS) &&
	       read_usage(watch, watched, now_ns);
}

static enum shortage shortage_of(const struct watch *watch, const struct watched_jvm *watched)
{
	const struct history *history = &watched->history;
	const struct track *traces = &history->tracks[TRACK_REACHABLE];
	const struct cgroup_memory *cgroup = &watched->cgroup_now;
	double full = watch->settings->heap_threshold * (double)history->max_heap;
	uint64_t reached = history->failures[TRACK_REACHABLE].count ?
				   UNKNOWN :
				   series_last(traces, track_find(traces, SERIES_HEAP));

	if ((watched->is_restless ||
	     (watched->survived != UNKNOWN && (double)watched->survived >= full)) &&
	    (double)reached >= LEAST_REACHED * full)
		return SHORT_OF_HEAP;
	return cgroup->limit && cgroup->limit != UNKNOWN && cgroup->usage != UNKNOWN &&
			       (double)cgroup->usage >=
				       watch->settings->cgroup_threshold * (double)cgroup->limit ?
		       SHORT_OF_CGROUP :
		       SHORT_OF_NOTHING;
}

static void add_gauges(struct watch *watch, struct watched_jvm *watched)
{
	struct resident_totals totals = resident_totals(watched->jvm.process);
	uint64_t now_ns = time_read_ns(CLOCK_REALTIME);
	static struct digest digest = {
		TRACK_GAUGES, .count = 3,
		.items = { { SERIES_HEAP, .name = "heap after a collection" },
			   { SERIES_RESIDENT, .name = "resident memory" },
			   { SERIES_THREADS, UNKNOWN, .name = "all threads" } }
	};
	struct signs signs;

	digest.point = (struct point){ now_ns - now_ns % NS_PER_MS,
				       watched->earlier_old_cycles + watched->monitor.old_cycles };
	digest.max_heap = watched->history.max_heap;
	digest.items[0].bytes = watched->is_survived_new ? watched->survived : UNKNOWN;
	watched->is_survived_new = false;
	digest.items[1].bytes = totals.rss;
	digest.items[2].instances = totals.threads;
	history_add(&watched->history, &digest, worker_horizon_ns(watch, &digest));
	signs = history_signs(&watched->history);
	if (signs_any(&signs) != watched->has_signs)
		results_judge(watch, watched);
}

bool readings_take(struct watch *watch, struct watched_jvm *watched, uint64_t now_ns)
{
	struct history *history = &watched->history;
	bool is_quiet;

	if (watched->errors_answered != watched->monitor.out_of_memory_errors) {
		watched->errors_answered = watched->monitor.out_of_memory_errors;
		check_trigger(watch, watched, TRIGGER_ERROR, 1, 1, 1);
	}
	if (now_ns >= watched->next_check_ns)
		check_cgroup(watch, watched, now_ns);
	is_quiet = read_usage_if_due(watch, watched, now_ns);
	if (now_ns >= watched->gauged_ns + budget_period_ns(now_ns - watched->began_ns)) {
		watched->gauged_ns = now_ns;
		add_gauges(watch, watched);
	}
	if (shortage_of(watch, watched) != history->shortage) {
		history->shortage = shortage_of(watch, watched);
		results_judge(watch, watched);
	}
	return is_quiet;
}

uint64_t readings_due_ns(const struct watched_jvm *watched)
{
	return MIN(watched->next_check_ns, watched->retry_ns ? watched->retry_at_ns : UNKNOWN);
}
