/* Samples a JVM's allocations for a while, within a budget. */
#pragma once

#include <signal.h>

#include "alloc/fairness.h"
#include "alloc/followed.h"
#include "alloc/pacer.h"
#include "alloc/profile.h"
#include "hotspot/allocation.h"

typedef void sampling_progress(uint64_t elapsed_ns, uint64_t bytes, uint64_t samples);

struct sampling_options {
	uint64_t duration_ns;
	double budget_percent;
	bool follows;
	const volatile sig_atomic_t *interrupted; /* ends it early, with a result */
	sampling_progress *progress; /* may be NULL */
};

/* What the threads allocated, by the JVM's own counts and by the weights of the hits. */
struct allocated_totals {
	double bytes; /* the count, or where that is not known the estimate */
	double counted_in_windows, weighed_in_windows; /* of the windows for which both are known */
	double squared_window_errors; /* how far each window was from foretelling its period's count
				       */
};

struct sampler {
	struct gc *gc;
	const struct sampling_options *options;
	struct sampling_plan plan;
	struct alloc_probes *probes;
	volatile struct lull_sampling *shared;
	struct sample_reader reader;
	struct thread_groups groups;
	struct profile profile;
	struct fairness fairness;
	struct followed *followed; /* or NULL */

	struct pacer pacer;
	struct allocation_meter meter;
	struct activity total;
	struct allocated_totals allocated;
	double factor; /* for how much time the present window stands, as a multiple of its own */
	uint64_t began_ns, looked_ns, first_cpu_ns, next_verify_ns, random;
	bool is_attached, jvm_has_ended;
};

/* Fills a zeroed sampler, which is for sampler_close() on failure too. */
int sampler_open(struct sampler *sampler, struct gc *gc, const struct sampling_options *options,
		 struct allocations *result, struct error *err) must_check;

/* Objects are still followed after this, until the sampler is closed. */
int sampler_run(struct sampler *sampler, struct error *err) must_check;

void sampler_close(struct sampler *sampler);
