/* Dumps and traces of generated graphs, which a scripted collector moves. A failure names the seed.
 */
#include "unit.h"

#include "base/time.h"
#include "tests/mock/dumps.h"
#include "tests/mock/heaps.h"
#include "trace/trace.h"

#define DUMPED_GRAPHS 120
#define TRACED_GRAPHS 40

static void roll_heap(unsigned seed, struct graph *graph, struct collector *collector)
{
	struct dice dice = dice_from_seed(seed);

	graph_roll(graph, &dice, (1 + roll(&dice, 2 * KIB)) * KIB);
	collector_roll(collector, graph, &dice);
}

TEST(a_dump_has_each_object_once_and_every_reference_right)
{
	size_t undisturbed = 0, across_collections = 0, across_old_moves = 0;

	for (unsigned seed = 0; seed < DUMPED_GRAPHS; seed++) {
		struct collector collector;
		struct mock_dump dump;
		struct graph graph;
		struct error err;
		const char *fault;

		roll_heap(seed, &graph, &collector);
		if (mock_dump_take(&collector, 1 + seed % 3, &dump, &err) < 0)
			fail_msg("seed %u: %s", seed, err.message);
		fault = dump.is_exact ? mock_dump_fault(&dump, &collector) : "it is not exact";
		if (fault)
			fail_msg("seed %u, after %zu collections: %s", seed, collector.done, fault);
		undisturbed += !dump.collections;
		across_collections += dump.collections > 1;
		across_old_moves += dump.collections && collector.moved_old_regions;
		free(dump.bytes);
		collector_free(&collector);
		graph_free(&graph);
	}
	assert_int_not_equal(undisturbed, 0);
	assert_true(across_collections > DUMPED_GRAPHS / 3);
	assert_true(across_old_moves > DUMPED_GRAPHS / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_has_each_object_once_and_every_reference_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
