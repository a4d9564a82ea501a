/* Any generated heap walks to its known census. A failure names the seed. */
#include "unit.h"

#include "base/time.h"
#include "capture/take.h"
#include "tests/mock/heaps.h"

#define WALKED_HEAPS 150
#define CAPTURED_HEAPS 12

static void assert_same(const struct mock_census *found, const struct mock_census *known,
			unsigned seed, int variant)
{
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++)
		if (found->instances[i] != known->instances[i] ||
		    found->bytes[i] != known->bytes[i])
			fail_msg("seed %u, variant %d, class %u: %" PRIu64 " objects in %" PRIu64
				 " bytes, not %" PRIu64 " in %" PRIu64,
				 seed, variant, i, found->instances[i], found->bytes[i],
				 known->instances[i], known->bytes[i]);
}

TEST(every_kind_of_walk_finds_what_is_there)
{
	uint64_t met[MOCK_CLASSES] = { 0 }, with_holes = 0;

	for (unsigned seed = 0; seed < WALKED_HEAPS; seed++) {
		struct dice dice = dice_from_seed(seed);
		struct mock_jvm *jvm = mock_jvm_roll(&dice);
		struct mock_census known = heap_fill(jvm, &dice, roll_scale(&dice, 10) * KIB),
				   found;
		struct jvm opened;
		struct error err;

		assert_int_equal(mock_open(&opened, &err), 0);
		for (enum walk_kind kind = 0; kind < NR_WALK_KINDS; kind++) {
			if (heap_walk(&opened, jvm, kind, &found) < 0)
				fail_msg("seed %u: walk %u failed", seed, kind);
			assert_same(&found, &known, seed, kind);
		}
		jvm_close(&opened, false);
		for (enum mock_class i = 0; i < MOCK_CLASSES; i++)
			met[i] += known.instances[i];
		with_holes += jvm->first_thread->tlab.start != 0;
	}
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++)
		assert_int_not_equal(met[i], 0);
	assert_int_not_equal(with_holes, 0);
}

/* These are large enough to be read in pieces, whose guessed starts land among the decoys. */
TEST(a_census_with_threads_finds_what_is_there)
{
	for (unsigned seed = 0; seed < CAPTURED_HEAPS; seed++) {
		struct dice dice = dice_from_seed(seed);
		struct mock_jvm *jvm = mock_jvm_roll(&dice);
		struct mock_census known = heap_fill(jvm, &dice, 16 * MIB), found = { 0 };
		struct capture_options options = {
			{ CLOCK_SOURCE_POLL, 60 * NS_PER_S, 1 + seed % 4, UNKNOWN },
			.ranges = seed % 3 == 1,
			.marks = seed % 3 == 2,
		};
		autocapture struct capture capture = { 0 };
		struct jvm opened;
		struct error err;

		if (mock_open(&opened, &err) < 0 ||
		    capture_take(&opened, &options, &capture, &err) < 0)
			fail_msg("seed %u: %s", seed, err.message);
		jvm_close(&opened, false);
		assert_true(capture.quality.complete && !capture.quality.approximate);
		assert_true(capture.heap.used >= 16 * MIB);
		vec_for_each(class, &capture.classes) {
			found.instances[mock_class_named(jvm, class->name)] += class->instances;
			found.bytes[mock_class_named(jvm, class->name)] += class->bytes;
		}
		assert_same(&found, &known, seed, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_walk_finds_what_is_there),
		cmocka_unit_test(a_census_with_threads_finds_what_is_there),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
