#include "alloc/pacer.h"

#include <math.h>

#include "base/time.h"

/*
 * A trap cannot be timed from inside. A rare one finds the caches cold, and takes three times as
 * long as one of many. `make bench` checks this figure against a JVM's time in the kernel.
 */
#define TRAP_NS 4000.0
#define FIRST_SAMPLE_NS 5000.0

#define PERIOD_NS (500 * NS_PER_MS)
#define LONGEST_PERIOD_NS (2 * NS_PER_S)
#define SHORTEST_WINDOW_NS (5 * NS_PER_MS)
#define MEMORY_NS (300.0 * NS_PER_MS)
/* The kernel adds a running thread's CPU time to its process only now and then. */
#define UNCOUNTED_CPU_NS (20.0 * NS_PER_MS)
/* The rest is for a window that overruns. */
#define SPENT_SHARE 0.85
#define SAMPLES_SHARE 0.4
#define FEWEST_SAMPLES_A_SECOND 5
/* Reading one costs lull some ten times what taking it costs the JVM. */
#define MOST_SAMPLES_A_SECOND 10000
#define MOST_SAMPLES_A_SECOND_AND_PERCENT 1000

double activity_cost_ns(const struct activity *activity)
{
	return activity->hits * TRAP_NS + activity->sample_ns + activity->pass_ns;
}

struct pacer pacer_new(double budget, struct activity before)
{
	/* So slight a guess gives way to the first that is measured. */
	double guess = NS_PER_US / MAX(before.ns, 1);

	return (struct pacer){ budget * SPENT_SHARE,
			       budget * SPENT_SHARE * before.jvm_cpu_ns,
			       before,
			       { .sampled_ns = NS_PER_US,
				 .weighed_bytes = before.weighed_bytes * guess,
				 .samples = 1,
				 .sample_ns = FIRST_SAMPLE_NS } };
}

static void add_faded(struct activity *sum, const struct activity *next, double ns)
{
	double kept = exp(-ns / MEMORY_NS);

	sum->ns = sum->ns * kept + next->ns;
	sum->jvm_cpu_ns = sum->jvm_cpu_ns * kept + next->jvm_cpu_ns;
	sum->sampled_ns = sum->sampled_ns * kept + next->sampled_ns;
	sum->hits = sum->hits * kept + next->hits;
	sum->weighed_bytes = sum->weighed_bytes * kept + next->weighed_bytes;
	sum->samples = sum->samples * kept + next->samples;
	sum->sample_ns = sum->sample_ns * kept + next->sample_ns;
}

/* Nanoseconds that may be spent in each. */
static double income(const struct pacer *pacer)
{
	return pacer->budget * pacer->recent.jvm_cpu_ns / MAX(pacer->recent.ns, 1);
}

static double spare_ns(const struct pacer *pacer)
{
	return pacer->credit_ns + pacer->budget * UNCOUNTED_CPU_NS;
}

/* Of the next period, in which the probes can be on. */
static double affordable_share(const struct pacer *pacer)
{
	const struct activity *sampled = &pacer->recently_sampled;
	double allowed_ns = MAX(income(pacer) * PERIOD_NS + spare_ns(pacer), 0);
	double cost_ns =
		(sampled->hits * TRAP_NS + sampled->sample_ns) / sampled->sampled_ns * PERIOD_NS;

	return !sampled->hits || cost_ns <= allowed_ns ? 1 : allowed_ns / cost_ns;
}

/*
 * A costly moment counts for as long as it takes to pay for. Else the first moment of a burst would
 * be averaged with the quiet before it, and the next window be far too long.
 */
static double forgotten_ns(const struct pacer *pacer, const struct activity *activity)
{
	return income(pacer) > 0 ? MAX(activity->ns, activity_cost_ns(activity) / income(pacer)) :
				   activity->ns;
}

void pacer_add(struct pacer *pacer, const struct activity *activity)
{
	add_faded(&pacer->recent, activity, activity->ns);
	/* Traps while the probes are put in and taken out are a part of what a window costs. */
	add_faded(&pacer->recently_sampled, activity,
		  activity->sampled_ns ? forgotten_ns(pacer, activity) : 0);
	pacer->credit_ns += pacer->budget * activity->jvm_cpu_ns - activity_cost_ns(activity);
	/* What a quiet hour has saved must not be spent in a second. */
	pacer->credit_ns = MIN(pacer->credit_ns, income(pacer) * 2 * PERIOD_NS);
	/* Windows cost accuracy, so a mere forecast does not begin them. */
	pacer->needs_windows =
		(pacer->needs_windows || spare_ns(pacer) < 0) && affordable_share(pacer) < 1;
}

struct pace pacer_pace(const struct pacer *pacer)
{
	const struct activity *sampled = &pacer->recently_sampled;
	double share = pacer->needs_windows ? affordable_share(pacer) : 1;
	double samples = SAMPLES_SHARE * income(pacer) * NS_PER_S * (sampled->samples + 1) /
			 (sampled->sample_ns + FIRST_SAMPLE_NS);
	struct pace pace = { PERIOD_NS, (uint64_t)(share * PERIOD_NS) };

	if (pace.window_ns < SHORTEST_WINDOW_NS) {
		pace.window_ns = SHORTEST_WINDOW_NS;
		pace.period_ns =
			(uint64_t)(SHORTEST_WINDOW_NS /
				   MAX(share, (double)SHORTEST_WINDOW_NS / LONGEST_PERIOD_NS));
	}
	samples = MIN(samples, MOST_SAMPLES_A_SECOND_AND_PERCENT * 100 * pacer->budget);
	samples = MIN(MAX(samples, FEWEST_SAMPLES_A_SECOND), MOST_SAMPLES_A_SECOND);
	pace.interval =
		(uint64_t)MIN(sampled->weighed_bytes / sampled->sampled_ns * NS_PER_S *
				      (double)pace.window_ns / (double)pace.period_ns / samples,
			      UINT32_MAX);
	return pace;
}
