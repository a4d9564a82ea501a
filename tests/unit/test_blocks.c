/* Finding an object of the edge stream by its address. */
#include "unit.h"

#include "graph/block_index.h"

#define HEAP 0x10000000

/* Adds a block with one object at each end. */
static void add_block(struct graph *graph, vaddr_t first, vaddr_t last)
{
	autofree uint64_t *starts = xcalloc(block_start_words(first, last + 8), sizeof(*starts));
	autofree struct block_builder *builder = xcalloc(1, sizeof(*builder));
	uint64_t lead = first % 512 / 8, last_bit = lead + (last - first) / 8;

	starts[0] |= 1ULL << lead;
	starts[last_bit / 64] |= 1ULL << last_bit % 64;
	builder->start = first;
	builder->end = last + 8;
	builder->starts = starts;
	builder->count = 2;
	builder->shape_count = 1;
	vec_push(&graph->blocks, (struct block){ 0 });
	assert_int_equal(block_build(&graph->arena, builder, vec_last(&graph->blocks)), 0);
}

/* As on CMS, where objects are promoted into the free blocks of a chunk that was read before. */
TEST(a_block_can_lie_within_another)
{
	static const vaddr_t ends[][2] = { { HEAP, HEAP + 200000 },
					   { HEAP + 1000, HEAP + 2000 },
					   { HEAP + 50000, HEAP + 60000 },
					   { HEAP + 90000, HEAP + 90008 },
					   { HEAP + 200008, HEAP + 300000 } };
	struct graph graph = { { UNKNOWN } };
	struct block_index index;

	graph_init(&graph);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		add_block(&graph, ends[i][0], ends[i][1]);
	index = block_index_of(&graph);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		for (uint32_t end = 0; end < 2; end++)
			assert_int_equal(block_index_find(&index, ends[i][end]),
					 object_ref_of(i, end));
	assert_int_equal(block_index_find(&index, HEAP - 8), NO_OBJECT);
	assert_int_equal(block_index_find(&index, HEAP + 55000), NO_OBJECT);
	assert_int_equal(block_index_find(&index, HEAP + 300008), NO_OBJECT);
	block_index_free(&index);
	graph_free(&graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_can_lie_within_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
