/* The pacer of `lull alloc` keeps to its budget, on JVMs that are only figures. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "alloc/pacer.h"
#include "base/time.h"

#define TICK_NS (5 * NS_PER_MS)
#define SAMPLE_NS 6000

struct load {
	double cores, hits_a_second, bytes_a_second;
};

static void tick(struct pacer *pacer, struct load load, bool is_on, uint64_t interval,
		 struct activity *total)
{
	double seconds = (double)TICK_NS / NS_PER_S, on = is_on ? seconds : 0;
	struct activity next = { TICK_NS, load.cores * TICK_NS, on * NS_PER_S,
				 load.hits_a_second * on, load.bytes_a_second * on };

	next.samples = MIN(next.hits, next.weighed_bytes / (double)MAX(interval, 1));
	next.sample_ns = next.samples * SAMPLE_NS;
	pacer_add(pacer, &next);
	total->ns += next.ns;
	total->jvm_cpu_ns += next.jvm_cpu_ns;
	total->sampled_ns += next.sampled_ns;
	total->hits += next.hits;
	total->samples += next.samples;
	total->sample_ns += next.sample_ns;
}

static struct activity run(struct pacer *pacer, struct load load, uint64_t seconds)
{
	struct activity total = { 0 };

	while (total.ns < (double)(seconds * NS_PER_S)) {
		struct pace pace = pacer_pace(pacer);
		uint64_t period_ns = pace.window_ns < pace.period_ns ? pace.period_ns : TICK_NS;

		for (uint64_t at = 0; at < period_ns; at += TICK_NS)
			tick(pacer, load, at < pace.window_ns, pace.interval, &total);
	}
	return total;
}

static struct pacer pacer_for(struct load load)
{
	return pacer_new(0.01, (struct activity){ 0.1 * NS_PER_S, 0.1 * NS_PER_S * load.cores,
						  .weighed_bytes = 0.1 * load.bytes_a_second });
}

static void assert_within_budget(struct activity total)
{
	assert_true(activity_cost_ns(&total) <= 0.01 * total.jvm_cpu_ns);
	assert_true(total.samples > 100);
}

static void test_few_traps_need_no_windows(void **state)
{
	const struct load loads[] = { { 1, 550, 1e9 }, { 0.05, 30, 5e7 }, { 32, 20000, 2e10 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct pacer pacer = pacer_for(loads[i]);
		struct activity total = run(&pacer, loads[i], 10);

		assert_within_budget(total);
		assert_true(total.sampled_ns == total.ns);
	}
}

static void test_many_traps_keep_to_the_budget(void **state)
{
	const struct load loads[] = { { 1, 4000, 1e9 }, { 2, 13000, 1e9 }, { 1, 270000, 1e9 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct pacer pacer = pacer_for(loads[i]);
		struct activity total = run(&pacer, loads[i], 10);

		assert_within_budget(total);
		assert_true(activity_cost_ns(&total) > 0.005 * total.jvm_cpu_ns);
	}
}

static void test_a_quiet_hour_is_not_spent_on_a_burst_and_windows_end_with_it(void **state)
{
	const struct load quiet = { 1, 10, 1e7 }, burst = { 1, 100000, 1e9 };
	struct pacer pacer = pacer_for(quiet);
	struct activity total;

	(void)state;
	run(&pacer, quiet, 3600);
	assert_within_budget(run(&pacer, burst, 2));
	assert_within_budget(run(&pacer, burst, 10));
	run(&pacer, quiet, 10);
	total = run(&pacer, quiet, 10);
	assert_true(total.sampled_ns == total.ns);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_few_traps_need_no_windows),
		cmocka_unit_test(test_many_traps_keep_to_the_budget),
		cmocka_unit_test(test_a_quiet_hour_is_not_spent_on_a_burst_and_windows_end_with_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
