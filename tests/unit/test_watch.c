/* The arithmetic of `lull watch`, over more time and more chance than a JVM's test has. */
#include "unit.h"

#include "base/time.h"
#include "model/verdict.h"
#include "watch/budget.h"
#include "watch/trigger.h"

#define MINUTE_NS (60 * NS_PER_S)
#define BASE (100 * MIB)

static struct history history;
static uint64_t minutes;
static unsigned short seed[3] = { 1, 2, 3 };

static uint64_t noise(uint64_t most)
{
	return (uint64_t)(erand48(seed) * (double)most);
}

static void start_over(void)
{
	history_free(&history);
	history = (struct history){ 0 };
	minutes = 0;
}

/* One more minute of a heap with one class. */
static struct verdict after(enum track_id track, uint64_t old_cycle, uint64_t bytes)
{
	static struct digest digest = { .max_heap = GIB,
					.count = 2,
					.items = { { SERIES_HEAP, .name = "all" },
						   { SERIES_CLASS, .name = "Order" } } };

	digest.track = track;
	digest.point = (struct point){ ++minutes * MINUTE_NS, old_cycle };
	digest.items[0].bytes = digest.items[1].bytes = bytes;
	history_add(&history, &digest, 0);
	return history_judge(&history);
}

TEST(noise_is_seldom_a_suspect)
{
	int accused = 0;

	for (int run = 0; run < 5000; run++) {
		size_t count = 0;

		for (start_over(); minutes < 24;)
			count += after(TRACK_REACHABLE, 0, BASE + noise(BASE)).suspects.count;
		accused += count > 0;
	}
	assert_in_range(accused, 0, 5);
}

TEST(a_leak_in_noise_is_found_with_its_rate_after_a_quiet_week)
{
	struct verdict verdict;

	for (start_over(); minutes < 7ULL * 24 * 60;)
		assert_int_equal(after(TRACK_REACHABLE, 0, BASE + noise(10 * MIB)).suspects.count,
				 0);
	for (uint64_t leaked = 0; leaked < 300 * MIB; leaked += MIB)
		verdict = after(TRACK_REACHABLE, 0, BASE + leaked + noise(10 * MIB));
	assert_int_equal(history.tracks[TRACK_REACHABLE].points[0].time_ns, MINUTE_NS);
	assert_int_equal(verdict.suspects.count, 1);
	assert_in_range(verdict.suspects.all[0].bytes_per_hour, 54 * MIB, 66 * MIB);
	assert_in_range(verdict.suspects.all[0].full_in_ns / MINUTE_NS, 560, 690);
}

TEST(a_cache_is_cleared_of_suspicion_once_it_is_full)
{
	struct verdict verdict;

	for (start_over(); minutes < 20;)
		verdict = after(TRACK_REACHABLE, 0, BASE + minutes * MIB);
	assert_int_equal(verdict.suspects.count, 1);
	while (minutes < 40)
		verdict = after(TRACK_REACHABLE, 0, BASE + 20 * MIB);
	assert_int_equal(verdict.suspects.count, 0);
}

TEST(garbage_that_piles_up_in_the_old_generation_is_no_leak)
{
	struct verdict verdict;

	for (start_over(); minutes < 200;)
		assert_int_equal(after(TRACK_PRESENT, minutes / 20, BASE + minutes % 20 * MIB)
					 .suspects.count,
				 0);
	for (start_over(); minutes < 90;)
		verdict = after(TRACK_PRESENT, minutes / 10,
				BASE + (minutes % 10 * 9 + minutes) * MIB);
	assert_int_equal(verdict.suspects.count, 1);
	assert_int_equal(verdict.suspects.all[0].bytes_per_hour / MIB, 60);
}

TEST(a_lone_trace_does_not_clear_the_suspects_of_censuses)
{
	for (start_over(); minutes < 20;)
		after(TRACK_PRESENT, minutes, BASE + minutes * MIB);
	assert_int_equal(after(TRACK_REACHABLE, 0, BASE).suspects.count, 1);
}

TEST(the_time_left_counts_down_between_traces)
{
	struct verdict traced, later;

	for (start_over(); minutes < 100;) {
		after(TRACK_PRESENT, 0, BASE);
		traced = after(TRACK_REACHABLE, 0, BASE + minutes * MIB);
	}
	minutes += 29;
	later = after(TRACK_PRESENT, 0, BASE);
	assert_int_equal(later.suspects.count, 1);
	assert_in_range(traced.suspects.all[0].full_in_ns - later.suspects.all[0].full_in_ns,
			30 * MINUTE_NS - NS_PER_S, 30 * MINUTE_NS + NS_PER_S);
}

/* A trace with two owners, which are the whole heap. */
static struct verdict after_owners(uint64_t first, uint64_t second)
{
	static struct digest digest = { TRACK_REACHABLE, .max_heap = GIB, .count = 3,
					.items = { { SERIES_HEAP, .name = "all" },
						   { SERIES_OWNER, .name = "first", 1 },
						   { SERIES_OWNER, .name = "second", 2 } } };

	digest.point.time_ns = ++minutes * MINUTE_NS;
	digest.items[0].bytes = first + second;
	digest.items[1].bytes = first;
	digest.items[2].bytes = second;
	history_add(&history, &digest, 0);
	return history_judge(&history);
}

TEST(two_traces_name_what_the_censuses_have_seen_grow)
{
	struct verdict verdict;

	for (start_over(); minutes < 10;)
		after(TRACK_PRESENT, minutes, BASE + minutes * MIB);
	assert_int_equal(after_owners(10 * MIB, BASE).suspects.all[0].series->kind, SERIES_CLASS);
	after(TRACK_PRESENT, minutes, BASE + minutes * MIB);
	verdict = after_owners(12 * MIB, BASE);
	assert_int_equal(verdict.suspects.count, 1);
	assert_string_equal(verdict.suspects.all[0].series->name, "first");
}

TEST(what_rises_and_falls_is_no_suspect_when_it_happens_to_keep_step_with_a_leak)
{
	static const uint64_t sizes[] = { 3, 1, 2, 1, 3, 1, 2, 1, 3, 2, 3, 5 };
	struct verdict verdict;

	start_over();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		after(TRACK_PRESENT, minutes, BASE + minutes * MIB);
		verdict = after_owners(minutes * MIB, sizes[i] * MIB);
	}
	assert_int_equal(verdict.suspects.count, 1);
	assert_string_equal(verdict.suspects.all[0].series->name, "first");
}

TEST(four_traces_on_a_line_suffice_unless_the_memory_only_changes_hands)
{
	for (start_over(); minutes < 3;)
		assert_int_equal(after_owners(minutes * MIB + MIB, BASE).health, HEALTH_TOO_EARLY);
	assert_false(history_signs(&history).has_leapt);
	assert_int_equal(after_owners(4 * MIB, BASE).health, HEALTH_LEAKING);
	for (start_over(); minutes < 7;)
		assert_int_equal(
			after_owners(minutes * MIB + MIB, BASE - minutes * MIB).suspects.count, 0);
}

TEST(two_traces_that_differ_much_call_for_more)
{
	start_over();
	after_owners(MIB, 8 * MIB);
	assert_int_equal(after_owners(5 * MIB, 8 * MIB).suspects.count, 0);
	assert_true(history_signs(&history).has_leapt);
}

TEST(two_leaks_are_two_suspects_but_a_side_effect_is_none)
{
	struct verdict verdict;

	for (start_over(); minutes < 10;)
		verdict = after_owners(minutes * 10 * MIB, minutes * 2 * MIB);
	assert_int_equal(verdict.suspects.count, 2);
	for (start_over(); minutes < 10;)
		verdict = after_owners(minutes * 10 * MIB, minutes * 100 * KIB);
	assert_int_equal(verdict.suspects.count, 1);
	assert_int_equal(verdict.suspects.slower, 1);
}

/* Ten minutes in which two things grow by so much a minute. */
static struct verdict after_two_leaks(struct digest_item owner, struct digest_item other)
{
	static struct digest digest = { .max_heap = GIB, .count = 3 };

	for (start_over(); minutes < 10;) {
		digest.point.time_ns = ++minutes * MINUTE_NS;
		digest.items[0] =
			(struct digest_item){ SERIES_HEAP, owner.bytes * minutes, .name = "all" };
		digest.items[1] = owner;
		digest.items[2] = other;
		digest.items[1].bytes *= minutes;
		digest.items[2].bytes *= minutes;
		digest.items[2].instances = 100 * minutes;
		digest.track = TRACK_REACHABLE;
		history_add(&history, &digest, 0);
		digest.track = TRACK_PRESENT;
		history_add(&history, &digest, 0);
	}
	return history_judge(&history);
}

TEST(a_leak_hides_no_other_that_merely_grows_as_fast)
{
	const struct digest_item owner = { SERIES_OWNER, 10 * MIB, .name = "thread consumer" };
	const struct digest_item others[] = { { SERIES_THREADS, 20 * MIB,
						.name = "thread timer-*" },
					      { SERIES_MALLOC, 10 * MIB, .name = "malloc" },
					      { SERIES_DIRECT, 10 * MIB, .name = "direct" },
					      { SERIES_NATIVE, 500 * MIB, .name = "deflaters" } };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_int_equal(after_two_leaks(owner, others[i]).suspects.count, 2);
	assert_int_equal(after_two_leaks(owner, (struct digest_item){ SERIES_THREADS, 200 * MIB,
								      .name = "thread consumer" })
				 .suspects.count,
			 1);
}

TEST(what_traces_have_named_stands_while_they_fail)
{
	struct verdict verdict = { 0 };

	for (start_over(); minutes < 10;)
		after_owners(minutes * MIB, BASE);
	history.failures[TRACK_REACHABLE].count = 2;
	while (minutes < 100)
		verdict = after(TRACK_PRESENT, minutes, BASE);
	assert_int_equal(verdict.health, HEALTH_LEAKING);
	assert_int_equal(verdict.time_ns, 10 * MINUTE_NS);
	assert_non_null(verdict.failures);
}

TEST(what_dead_jvms_owe_does_not_keep_their_successors_out)
{
	struct budget budget = budget_new(0.01);

	for (int i = 0; i < 3; i++)
		budget_inherit(&budget, &(struct jvm_budget){ .savings_ns = -1.0 * MINUTE_NS });
	assert_true(budget.balance_ns < 0 && budget_admits(&budget));
	budget_settle(&budget, NS_PER_S, 10 * NS_PER_S);
	assert_false(budget_admits(&budget));
}

TEST(a_trigger_fires_as_the_room_halves_and_then_rests)
{
	struct trigger trigger = { 0 };
	uint64_t now_ns = MINUTE_NS;

	for (int permille = 0; permille <= 1000; permille++)
		assert_int_equal(trigger_fires(&trigger, permille / 1000.0, 0.75, true, now_ns),
				 permille == 750 || permille == 876 || permille == 939 ||
					 permille == 970);
	assert_false(trigger_fires(&trigger, 0.8, 0.75, true, now_ns + 9 * MINUTE_NS));
	assert_false(trigger_fires(&trigger, 0.8, 0.75, false, now_ns + 11 * MINUTE_NS));
	assert_true(trigger_fires(&trigger, 0.8, 0.75, true, now_ns + 11 * MINUTE_NS));
}

/*
 * A day in which every scan costs three times the first guess, and is taken as soon as it may be.
 */
static void spend_a_day(uint64_t heap_bytes, enum scan_kind routine)
{
	struct budget budget = budget_new(0.01);
	struct jvm_budget jvm_budget = { 0 };
	unsigned taken[NR_SCAN_KINDS] = { 0 };
	double spent_ns = 0;

	for (int second = 0; second < 24 * 3600; second++) {
		jvm_budget_earn(&jvm_budget, &budget, budget_settle(&budget, NS_PER_S, NS_PER_MS));
		spent_ns += NS_PER_MS;
		for (int trace = 0; trace <= 1; trace++) {
			enum scan_kind kind =
				trace ? SCAN_TRACE :
					jvm_budget_choose(&jvm_budget, &budget, 1, heap_bytes);
			double cost_ns = 3 * scan_guess_ns(kind, heap_bytes);

			if (!jvm_budget_affords(&jvm_budget, &budget, kind, heap_bytes))
				continue;
			*(trace ? &jvm_budget.savings_ns : &jvm_budget.routine_ns) -= cost_ns;
			jvm_budget_learn(&jvm_budget, kind, (uint64_t)cost_ns, heap_bytes);
			spent_ns += cost_ns;
			taken[kind]++;
		}
	}
	assert_in_range(spent_ns / NS_PER_S, 0.007 * 24 * 3600, 0.01 * 24 * 3600);
	assert_true(taken[routine] > 1000 && taken[SCAN_TRACE] > 5);
}

TEST(the_budget_holds_for_small_and_large_heaps)
{
	spend_a_day(50 * MIB, SCAN_CENSUS);
	spend_a_day(8 * GIB, SCAN_SAMPLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(noise_is_seldom_a_suspect),
		cmocka_unit_test(a_leak_in_noise_is_found_with_its_rate_after_a_quiet_week),
		cmocka_unit_test(a_cache_is_cleared_of_suspicion_once_it_is_full),
		cmocka_unit_test(garbage_that_piles_up_in_the_old_generation_is_no_leak),
		cmocka_unit_test(a_lone_trace_does_not_clear_the_suspects_of_censuses),
		cmocka_unit_test(the_time_left_counts_down_between_traces),
		cmocka_unit_test(two_traces_name_what_the_censuses_have_seen_grow),
		cmocka_unit_test(
			four_traces_on_a_line_suffice_unless_the_memory_only_changes_hands),
		cmocka_unit_test(
			what_rises_and_falls_is_no_suspect_when_it_happens_to_keep_step_with_a_leak),
		cmocka_unit_test(two_traces_that_differ_much_call_for_more),
		cmocka_unit_test(two_leaks_are_two_suspects_but_a_side_effect_is_none),
		cmocka_unit_test(a_leak_hides_no_other_that_merely_grows_as_fast),
		cmocka_unit_test(what_traces_have_named_stands_while_they_fail),
		cmocka_unit_test(what_dead_jvms_owe_does_not_keep_their_successors_out),
		cmocka_unit_test(a_trigger_fires_as_the_room_halves_and_then_rests),
		cmocka_unit_test(the_budget_holds_for_small_and_large_heaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
