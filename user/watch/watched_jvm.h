/* One JVM under watch: what its captures have shown, and how it ends. */
#pragma once

#include "base/text_map.h"
#include "model/verdict.h"
#include "process/gc_monitor.h"
#include "target/cgroup.h"
#include "watch/trigger.h"
#include "watch/watch.h"
#include "watch/worker.h"

/* A trigger cuts the first short, and starts the second without waiting for it. */
enum { ROUTINE_WORKER, URGENT_WORKER, ALLOC_WORKER, LAST_WORKER, NR_WORKERS };

struct watched_jvm {
	char *run; /* its folder in the store */
	struct history history;
	struct verdict verdict;
	struct digest *latest[NR_CAPTURE_TRACKS]; /* or NULL */
	struct text_map suspected; /* the series that the log has named */
	uint64_t suspected_ns; /* since when */
	uint64_t scans[NR_SCAN_KINDS], failures, incomplete, bytes_skipped;
	struct trigger triggers[NR_TRIGGER_KINDS];
	struct worker workers[NR_WORKERS];
	struct remains *remains; /* or NULL */
	bool is_recalled; /* it had ended before lull started */
	bool has_signs; /* of growth */

	/* The rest holds only while `running`. */
	bool running;
	struct jvm jvm;
	struct gc_monitor monitor;
	int exit_fd;
	struct cgroup_gauge cgroup;
	struct cgroup_memory cgroup_now;
	uint64_t cgroup_kills, cgroup_kills_seen;
	bool passed_over; /* a collection since the last usage reading got none */
	uint64_t survived; /* what was in use after the last collection that got a usage reading */
	uint64_t errors_answered, earlier_old_cycles, earlier_errors;
	struct jvm_budget budget;
	bool is_survived_new; /* since the last gauges */
	bool fills_fast, is_restless;
	uint64_t began_ns, captured_ns, traced_ns, gauged_ns, sampled_ns;
	unsigned borrowed_traces, followings; /* within this hour */
	uint64_t ready_ns; /* since when a capture awaits a collection */
	uint64_t usage_paid_ns; /* when the budget will have paid for the usage readings so far */
	uint64_t usage_read_ns, usage_gap_ns, retry_ns, retry_at_ns, busy_since_ns,
		pauses_when_busy, next_check_ns;
	uint64_t due_ns; /* when schedule_run() is next needed, if nothing happens before */
	unsigned since_trace, failures_in_a_row[NR_SCAN_KINDS];
	enum trigger_kind pending;
	bool pending_sampled;
	unsigned failed_usage_reads; /* in a row, and not for a pause */
};

/*
 * -ENOENT if it is no JVM, -ESRCH if it is gone or passes no filter, -E_STARTING if it is starting.
 */
int watched_jvm_open(struct watch *watch, int pid, struct watched_jvm **out,
		     struct error *err) must_check;

/* The run in that folder of the store, if it has ended; else NULL. */
struct watched_jvm *watched_jvm_recall(struct watch *watch, const char *run);

/* For when its GC monitor's descriptor is readable. */
void watched_jvm_poll(struct watched_jvm *watched);

/* Lets go of the process. The history stays. */
void watched_jvm_detach(struct watched_jvm *watched);

bool watched_jvm_is_busy(const struct watched_jvm *watched);

/* Whether a later JVM has its pid. */
bool watched_jvm_is_superseded(const struct watch *watch, const struct watched_jvm *watched);

void watched_jvm_close(struct watched_jvm *watched);
