/* A child process that takes one JVM's captures, stores them, and makes their pages. */
#pragma once

#include "watch/trigger.h"
#include "watch/watch.h"

struct capture_job {
	bool scans[NR_SCAN_KINDS]; /* taken in that order, so the quickest is safe first */
	bool traces_first; /* the JVM may not last for all three */
	uint64_t timeouts_ns[NR_SCAN_KINDS];
	enum trigger_kind trigger;
	bool is_first; /* of its JVM: the host pays for it */
	uint64_t sampling_ns; /* of allocations */
	bool follows; /* those, to their owners */
	uint64_t heap_bytes, old_cycle;
};

/* One for each scan, as it ends. */
struct outcome {
	enum scan_kind kind;
	int status, store_status; /* 0, or the negative errno that goes with the message */
	struct error problem, store_problem;
	enum failure_cause cause;
	bool complete, has_digest;
	uint64_t jvm_cost_ns; /* of the probes on its allocations */
	uint64_t cpu_ns, bytes_skipped;
	int64_t store_growth;
	char path[512];
	struct digest digest;
};

/* All zeroes is none. */
struct worker {
	int pid, fd;
	struct capture_job job;
	bool cancelled;
	uint64_t reported_ns; /* the CPU time that its outcomes account for */
};

int worker_start(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 struct worker *worker) must_check;

/* False once it has ended. */
bool worker_receive(struct worker *worker, struct outcome *outcome) must_check;

void worker_cancel(struct worker *worker);

/* Waits for it. Returns the CPU time that no outcome accounts for, and sets its wait status. */
uint64_t worker_reap(struct worker *worker, int *status);

/* The oldest time that a history keeps. */
uint64_t worker_horizon_ns(const struct watch *watch, const struct digest *digest);
