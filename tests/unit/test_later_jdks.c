/* What is known to change after JDK 25, from its source. No such JVM has been run. */
#include "unit.h"

#include "base/time.h"
#include "capture/take.h"
#include "gc/zgc/generations.h"
#include "model_heap.h"
#include "owners/analysis.h"
#include "tests/mock/heaps.h"

#define FILLER_BYTES 16

TEST(a_tlab_has_no_reserve_for_prefetching)
{
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	struct capture_options options = { { CLOCK_SOURCE_POLL, 60 * NS_PER_S, 1, UNKNOWN } };
	vaddr_t at = MOCK_HEAP_START, end = MOCK_HEAP_START + 4 * KIB;
	autocapture struct capture capture = { 0 };
	struct jvm opened;
	struct error err;

	jvm->release = mock_text("27+35");
	mock_field("ThreadLocalAllocBuffer", "_reserve_for_allocation_prefetch")->field =
		mock_text("_gone");
	at += mock_object(at, MOCK_FIRST_PLAIN, 0);
	jvm->first_thread->tlab = (struct mock_tlab){ MOCK_HEAP_START, at, end, end };
	mock_object(at, MOCK_BYTES, 100); /* left from before the last collection */
	at = end + FILLER_BYTES;
	for (int i = 0; i < 50; i++)
		at += mock_object(at, MOCK_FIRST_PLAIN, 0);
	jvm->heap->space->top = at;
	if (mock_open(&opened, &err) < 0 || capture_take(&opened, &options, &capture, &err) < 0)
		fail_msg("%s", err.message);
	jvm_close(&opened, false);
	assert_true(capture.quality.complete && !capture.quality.approximate);
	assert_int_equal(capture.classes.len, 1);
	assert_int_equal(capture.classes.items->instances, 51);
}

TEST(the_relocation_set_of_zgc_may_have_more_lists)
{
	enum { OBJECT = 0x7000000, SET = 320, LISTS = SET + 88, SEQNUM = 8 };

	for (size_t lists = 2; lists <= 5; lists++) {
		uint64_t copy[128] = { [SET / 8] = OBJECT, [8] = OBJECT, [100] = OBJECT };
		size_t phase = LISTS + 16 * lists + 24;
		struct z_generation_places places;

		/* One item in room for four reads as a phase and a seqnum too. */
		for (size_t i = 0; i < lists; i++) {
			copy[LISTS / 8 + 2 * i] = 4ULL << 32 | 1;
			copy[LISTS / 8 + 2 * i + 1] = 0x7f0000001000;
		}
		copy[phase / 8 - 2] = 4 * GIB; /* and so does this count of bytes */
		copy[phase / 8] = (uint64_t)SEQNUM << 32 | 2;
		assert_true(z_generation_place((uint8_t *)copy, sizeof(copy), OBJECT,
					       (struct z_seqnum_range){ SEQNUM - 1, SEQNUM },
					       &places));
		assert_int_equal(places.phase, phase);
		assert_int_equal(places.promoted_pages, LISTS);
		assert_false(z_generation_place((uint8_t *)copy, sizeof(copy), OBJECT,
						(struct z_seqnum_range){ 30, 31 }, &places));
	}
}

enum { HOLDER, BUFFER, CLEANER, NODE, DEALLOCATOR };

/* Returns the buffer. Its cleaner is in the list until it has run. */
static uint32_t add_buffer(struct model_heap *heap, uint32_t node, uint64_t bytes, bool has_run)
{
	uint32_t buffer = model_add_object(heap, BUFFER, 8, 1);
	uint32_t cleaner = model_add_object(heap, CLEANER, 6, 3);
	uint32_t action = model_add_object(heap, DEALLOCATOR, 4, 0);

	heap->objects.items[action].value = bytes;
	model_slots(heap, buffer)[0] = cleaner;
	model_slots(heap, cleaner)[0] = buffer;
	model_slots(heap, cleaner)[1] = action;
	model_slots(heap, cleaner)[2] = has_run ? MODEL_NULL : node;
	return buffer;
}

TEST(direct_buffers_have_a_buffer_cleaner)
{
	static const char *const holder_fields[] = { "used", "freed", "list" },
				 *const buffer_fields[] = { "cleaner" },
				 *const cleaner_fields[] = { "referent", "action", "node" },
				 *const node_fields[] = { "pending" };
	const struct model_class classes[] = {
		{ xstrdup("Holder"), MODEL_STATICS, holder_fields, 3 },
		{ xstrdup("java.nio.DirectByteBuffer"), MODEL_PLAIN, buffer_fields, 1 },
		{ xstrdup("java.nio.BufferCleaner$PhantomCleaner"), MODEL_WEAK, cleaner_fields, 3 },
		{ xstrdup("java.nio.BufferCleaner$CleanerList$Node"), MODEL_PLAIN, node_fields, 1 },
		{ xstrdup("java.nio.DirectByteBuffer$Deallocator"), MODEL_PLAIN },
	};
	struct model_heap heap = { .block_objects = 100 };
	struct graph graph = { { UNKNOWN }, 1 };
	autocapture struct capture capture = { 0 };
	struct analysis analysis = { 0 };
	uint32_t indexes[16] = { 0 }, holder, node, buffers[3];

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		model_add_class(&heap, classes[i]);
	holder = model_add_object(&heap, HOLDER, 4, 3);
	node = model_add_object(&heap, NODE, 4, 1);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buffers[i] = add_buffer(&heap, node, MIB << i, i == 1);
	model_slots(&heap, holder)[0] = buffers[0];
	model_slots(&heap, holder)[1] = buffers[1];
	model_slots(&heap, holder)[2] = node;
	model_slots(&heap, node)[0] = model_slots(&heap, buffers[2])[0];
	graph_init(&graph);
	assert_int_equal(model_fill_graph(&heap, &graph), 0);
	assert_int_equal(analysis_run(&graph, &analysis), 0);
	vec_push(&capture.classes, (struct capture_class){ xstrdup("Any"), 100, MIB });
	capture.memory = memory_unknown();
	analysis_write(&analysis, indexes, &capture);
	assert_string_equal(capture.owners.items->name, "static Holder.used");
	assert_int_equal(capture.owners.items->native_bytes, MIB);
	assert_int_equal(analysis.nodes.all.items[ROOT_NODE].direct_bytes, MIB);
	assert_int_equal(capture.memory.unreached_buffers[BUFFER_DIRECT], 4 * MIB);
	analysis_free(&analysis);
	graph_free(&graph);
	model_free(&heap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tlab_has_no_reserve_for_prefetching),
		cmocka_unit_test(the_relocation_set_of_zgc_may_have_more_lists),
		cmocka_unit_test(direct_buffers_have_a_buffer_cleaner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
