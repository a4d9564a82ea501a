/* One JVM under watch: what its captures have shown, and how it ends. */
#pragma once

#include "model/suspects.h"
#include "scan/lookout.h"
#include "target/cgroup.h"
#include "watch/trigger.h"
#include "watch/watch.h"
#include "watch/worker.h"

/* A trigger cuts the first short, and starts the second without waiting for it. */
enum { ROUTINE_WORKER, URGENT_WORKER, WARD_WORKERS };

struct ward {
	char *run; /* its folder in the store */
	struct history history;
	struct verdict verdict;
	struct digest *latest[NR_TRACKS]; /* or NULL */
	struct map suspected; /* the series that the log has named */
	uint64_t suspected_ns; /* since when */
	uint64_t scans[NR_SCAN_KINDS], failures, incomplete, bytes_skipped;
	struct trigger triggers[NR_TRIGGER_KINDS];
	struct worker workers[WARD_WORKERS];

	/* The rest holds only while `running`. */
	bool running;
	struct subject subject;
	struct lookout lookout;
	int exit_fd;
	struct cgroup_gauge cgroup;
	struct cgroup_memory cgroup_now;
	uint64_t cgroup_kills, cgroup_kills_seen;
	bool passed_over; /* a collection since the last glance got none */
	uint64_t survived; /* the last collection that was looked after */
	uint64_t errors_answered, earlier_old_cycles, earlier_errors;
	struct purse purse;
	uint64_t began_ns, captured_ns;
	uint64_t ready_ns; /* since when a capture awaits a collection */
	uint64_t glanced_ns, glance_gap_ns, retry_ns, retry_at_ns, next_check_ns;
	uint64_t due_ns; /* when schedule_tend() is next needed, if nothing happens before */
	unsigned since_trace, failures_in_a_row[NR_SCAN_KINDS];
	enum trigger_kind pending;
	bool pending_sampled;
	unsigned failed_glances; /* in a row, and not for a pause */
};

/* -ENOENT if it is no JVM, -ESRCH if it is gone or passes no filter, -EAGAIN if it is starting. */
int ward_open(struct watch *watch, int pid, struct ward **out, struct error *err) must_check;

/* For when its lookout's descriptor is readable. */
void ward_listen(struct ward *ward);

/* For when a worker's descriptor is readable. */
void ward_hear_worker(struct watch *watch, struct ward *ward, struct worker *worker);

/* For when exit_fd is readable. */
void ward_bury(struct watch *watch, struct ward *ward);

bool ward_is_busy(const struct ward *ward);

/* Whether a later JVM has its pid. */
bool ward_is_superseded(const struct watch *watch, const struct ward *ward);

void ward_close(struct ward *ward);
