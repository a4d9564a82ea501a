/*
 * Dumps and traces of generated graphs, which a scripted collector moves. A failure names the seed.
 */
#include "unit.h"

#include "base/time.h"
#include "capture/take.h"
#include "tests/mock/dumps.h"
#include "tests/mock/heaps.h"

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
		mock_graph_free(&graph);
	}
	assert_int_not_equal(undisturbed, 0);
	assert_true(across_collections > DUMPED_GRAPHS / 3);
	assert_true(across_old_moves > DUMPED_GRAPHS / 4);
}

static void assert_reaches(const struct capture *capture, const struct graph *graph, unsigned seed)
{
	autofree bool *reachable = graph_reachable(graph);
	uint64_t known[MOCK_CLASSES] = { 0 }, found[MOCK_CLASSES] = { 0 };

	for (size_t i = 0; i < graph->nodes.len; i++)
		known[graph->nodes.items[i].class] += reachable[i];
	vec_for_each(class, &capture->classes)
		found[mock_class_named(graph->jvm, class->name)] += class->instances;
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++)
		if (found[i] != known[i])
			fail_msg("seed %u, class %u: %" PRIu64 " objects, not %" PRIu64, seed, i,
				 found[i], known[i]);
}

TEST(a_trace_counts_what_the_roots_lead_to)
{
	size_t across_collections = 0;

	for (unsigned seed = 0; seed < TRACED_GRAPHS; seed++) {
		struct capture_options options = { { CLOCK_SOURCE_POLL, 60 * NS_PER_S, 1, UNKNOWN },
						   .live = true };
		autocapture struct capture capture = { 0 };
		struct collector collector;
		struct jvm opened;
		struct graph graph;
		struct error err;

		roll_heap(seed, &graph, &collector);
		if (collector_open(&collector, &opened, &err) < 0 ||
		    capture_take(&opened, &options, &capture, &err) < 0)
			fail_msg("seed %u: %s", seed, err.message);
		jvm_close(&opened, false);
		assert_true(capture.quality.complete);
		assert_reaches(&capture, &graph, seed);
		across_collections += capture.quality.collections_during > 0;
		collector_free(&collector);
		mock_graph_free(&graph);
	}
	assert_true(across_collections > TRACED_GRAPHS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_has_each_object_once_and_every_reference_right),
		cmocka_unit_test(a_trace_counts_what_the_roots_lead_to),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
