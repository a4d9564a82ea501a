/* Any generated heap walks to its known census. A failure names the seed. */
#include "unit.h"

#include "base/time.h"
#include "capture/take.h"
#include "census/walk.h"
#include "hotspot/class_name.h"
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

TEST(packed_counts_equal_plain_ones)
{
	struct class_count plain[5000];
	struct class_counts packed = { 0 };
	struct dice dice = dice_from_seed(1);
	size_t seen = 0;

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		plain[i] = (struct class_count){ roll_scale(&dice, 22), roll_scale(&dice, 39),
						 8 * roll_scale(&dice, 44) };
		class_counts_add(&packed, plain[i]);
	}
	class_counts_for_each(count, &packed) {
		assert_true(seen < ARRAY_SIZE(plain));
		assert_memory_equal(count, &plain[seen++], sizeof(*count));
	}
	assert_int_equal(seen, ARRAY_SIZE(plain));
	vec_free(&packed.packed);
}

/* A walk reads an array's head alone, so this stands for any number of the heap's first. */
struct repeated_head {
	struct mem mem;
	const void *head;
};

static long read_repeated_head(struct mem *mem, const struct mem_span *spans, size_t count)
{
	for (size_t i = 0; i < count; i++)
		memcpy(spans[i].dst, container_of(mem, struct repeated_head, mem)->head,
		       MIN(spans[i].len, OBJECT_HEAD_BYTES));
	return (long)count;
}

TEST(a_walk_counts_more_than_one_word_can_hold)
{
	const uint64_t arrays = 1100;
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	vaddr_t start = jvm->heap->space->bottom;
	uint64_t size = mock_object(start, MOCK_BYTES, GIB), instances = 0, bytes = 0;
	struct region region = { .start = start, .top = start + arrays * size };
	struct repeated_head heap = { { read_repeated_head }, (const void *)start };
	struct segment segment;
	struct walker walker;
	struct walk *walk = walker.walks;
	struct jvm opened;
	struct error err;
	size_t ended;

	assert_int_equal(mock_open(&opened, &err), 0);
	walker_init(&walker, opened.gc, false);
	walker.mem = &heap.mem;
	walk_begin(walk, &region, (struct address_range){ start, region.top }, region.top, NULL);
	assert_int_equal(walk_in_step(&walker, &walk, 1, &ended), 0);
	segment = walk_end(&walker, walk);
	class_counts_for_each(count, &segment.tallies) {
		instances += count->instances;
		bytes += count->bytes;
	}
	assert_int_equal(instances, arrays);
	assert_int_equal(bytes, arrays * size);
	segment_free(&segment);
	walker_free(&walker);
	jvm_close(&opened, false);
}

/* Laid end to end, they begin and end at all distances from the end of a page. */
TEST(a_symbol_of_any_length_is_read_whole)
{
	struct name_layout at;
	char text[600] = "";
	struct jvm opened;
	struct error err;

	mock_jvm_new((struct mock_options){ .alignment = 8 });
	assert_int_equal(mock_open(&opened, &err), 0);
	assert_int_equal(name_layout_read(opened.vm, &at, &err), 0);
	for (size_t length = 1; length < sizeof(text); length++) {
		autofree char *found = NULL;

		text[length - 1] = (char)('a' + length % 26);
		found = symbol_read(opened.vm, &at, (vaddr_t)mock_symbol(text));
		assert_non_null(found);
		assert_string_equal(found, text);
	}
	jvm_close(&opened, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_walk_finds_what_is_there),
		cmocka_unit_test(a_census_with_threads_finds_what_is_there),
		cmocka_unit_test(packed_counts_equal_plain_ones),
		cmocka_unit_test(a_walk_counts_more_than_one_word_can_hold),
		cmocka_unit_test(a_symbol_of_any_length_is_read_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
