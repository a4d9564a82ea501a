/*
 * The dump. The input makes a graph and a script of collections, and may then damage the heap. A
 * whole heap must give exactly its graph, and a damaged one a file whose records still parse.
 */
#include "fuzz.h"

#include "tests/mock/dumps.h"

#define SCRIPT_BYTES 64

static bool damage(const struct graph *graph, struct dice *dice)
{
	uint64_t places = roll(dice, 2) * roll(dice, 4);

	for (uint64_t i = 0; i < places; i++) {
		const struct node *node = &graph->nodes.items[roll(dice, graph->nodes.len)];
		uint32_t value = roll_scale(dice, 32);

		((uint32_t *)node->address)[roll(dice, 12)] = roll(dice, 2) ? value : ~value;
	}
	return places;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dice script = { data, data + MIN(size, SCRIPT_BYTES) },
		    dice = { script.end, data + size };
	struct collector collector;
	struct mock_dump dump;
	struct graph graph;
	struct error err;
	bool damaged;
	int ret;

	graph_roll(&graph, &dice, 128 * KIB);
	collector_roll(&collector, &graph, &script);
	damaged = damage(&graph, &script);
	ret = mock_dump_take(&collector, 1, &dump, &err);
	assert(ret == 0 && mock_dump_parses(&dump));
	assert(damaged || (dump.is_exact && !mock_dump_fault(&dump, &collector)));
	free(dump.bytes);
	collector_free(&collector);
	mock_graph_free(&graph);
	return 0;
}
