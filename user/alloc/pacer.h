/*
 * Keeps what the probes cost the JVM within a share of its CPU time. Fewer samples save only their
 * own cost, since every miss of a TLAB traps. So beyond that the probes are on only in windows.
 */
#pragma once

#include "base/base.h"

/* What happened in a stretch of time. */
struct activity {
	double ns, jvm_cpu_ns;
	double sampled_ns; /* the part of it in which the probes were on */
	double hits, weighed_bytes, samples, sample_ns;
	double pass_ns; /* of following objects, which goes on between the windows */
};

struct pacer {
	double budget; /* 0.01 for 1% */
	double credit_ns; /* what has not been spent; may be negative */
	struct activity recent, recently_sampled; /* sums that fade */
	bool needs_windows;
};

/* `before` tells how fast the JVM runs and allocates, with no probes on. */
struct pacer pacer_new(double budget, struct activity before);

double activity_cost_ns(const struct activity *activity);

void pacer_add(struct pacer *pacer, const struct activity *activity);

/* The probes may be on for `window_ns` of the next `period_ns`. The two are equal if all is well.
 */
struct pace {
	uint64_t period_ns, window_ns;
	uint64_t interval; /* see struct lull_sampling */
};

struct pace pacer_pace(const struct pacer *pacer);
