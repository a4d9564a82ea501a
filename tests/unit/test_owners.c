/* Dominators, the two trees and the owners, against a plain reference. A failure names its seed. */
#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "model_shapes.h"
#include "owners/analysis.h"
#include "reference_checks.h"

#define SMALL_GRAPHS 300
#define LARGE_GRAPHS 8
/* With no more objects, no branch of a tree is cut for its depth. */
#define MAX_SMALL_OBJECTS 120
/* With sanitizers the lists and the queue are shorter, since they would take half a minute. */
#ifdef SANITIZED
#define MILLION 100000
#else
#define MILLION 1000000
#endif

struct run {
	unsigned threads;
	uint64_t budget_bytes, max_file_bytes; /* or UNKNOWN */
	int fd;
	struct graph graph;
	struct analysis analysis;
	struct capture capture; /* its classes have the indexes of the model's */
};

#define RUN_ON(threads) ((struct run){ threads, UNKNOWN, UNKNOWN })

static struct subject rolled(unsigned seed, uint32_t count)
{
	struct subject subject = { seed };

	model_roll(&subject.heap, seed, count);
	subject.reference = reference_of(&subject.heap, NULL);
	return subject;
}

static struct subject small_graph(unsigned seed)
{
	return rolled(seed, 1 + seed * 37 % MAX_SMALL_OBJECTS);
}

static void subject_free(struct subject *subject)
{
	reference_free(&subject->reference);
	model_free(&subject->heap);
}

static int open_file(void *context)
{
	struct run *run = context;

	run->fd = memfd_create("arena", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (run->max_file_bytes != UNKNOWN && (ftruncate(run->fd, (off_t)run->max_file_bytes) ||
					       fcntl(run->fd, F_ADD_SEALS, F_SEAL_GROW)))
		return -errno;
	return run->fd;
}

static int analyse(const struct model_heap *heap, struct run *run)
{
	autofree uint32_t *indexes = NULL;

	run->fd = -1;
	run->graph = (struct graph){ { run->budget_bytes, open_file, run }, run->threads };
	graph_init(&run->graph);
	TRY(model_fill_graph(heap, &run->graph));
	TRY(analysis_run(&run->graph, &run->analysis));
	indexes = xcalloc(run->graph.classes.len, sizeof(*indexes));
	for (size_t i = 0; i < heap->classes.len; i++) {
		struct amount young = run->analysis.totals[0][i], old = run->analysis.totals[1][i];

		indexes[i] = i;
		vec_push(&run->capture.classes,
			 (struct capture_class){ xstrdup(heap->classes.items[i].name),
						 young.instances + old.instances,
						 young.bytes + old.bytes });
	}
	analysis_write(&run->analysis, indexes, &run->capture);
	return 0;
}

static void run_free(struct run *run)
{
	capture_free(&run->capture);
	analysis_free(&run->analysis);
	graph_free(&run->graph);
	if (run->fd >= 0)
		close(run->fd);
	assert_int_equal(run->graph.arena.own_bytes, 0);
}

static void analyse_and_check(const struct subject *s, struct run *run)
{
	assert_int_equal(analyse(&s->heap, run), 0);
	check_nodes(s, &run->analysis.nodes);
	check_counted_once(s, &run->capture);
	check_owners(s, &run->capture);
}

TEST(small_graphs_have_the_dominators_fields_and_paths_of_the_reference)
{
	size_t by_tier[TIER_NEVER + 1] = { 0 }, shared[TIER_NEVER + 1] = { 0 }, owners = 0;

	for (unsigned seed = 0; seed < SMALL_GRAPHS; seed++) {
		struct subject s = small_graph(seed);
		struct run run = RUN_ON(1);

		analyse_and_check(&s, &run);
		check_fields(&s, &run.capture.retained);
		check_paths(&s, &run.capture.paths);
		for (uint32_t i = 0; i < s.heap.objects.len; i++) {
			by_tier[s.reference.vertices[i].tier]++;
			shared[s.reference.vertices[i].tier] += s.reference.vertices[i].ways > 1;
		}
		owners += run.capture.owners.len;
		run_free(&run);
		subject_free(&s);
	}
	for (enum tier tier = 0; tier < TIER_NEVER; tier++)
		assert_true(by_tier[tier] > 100 && shared[tier] > 5);
	assert_true(by_tier[TIER_NEVER] > 100 && owners > SMALL_GRAPHS);
}

static void describe_texts(FILE *out, const text_list *texts)
{
	autofree char *joined = text_list_join(texts, ", ");

	fprintf(out, " [%s]", joined);
}

static void describe_tree(FILE *out, const path_tree *tree)
{
	vec_for_each(node, tree) {
		fprintf(out, "\n%u %s %zu %u", node->parent, node->frame, (size_t)node->bytes,
			node->owner);
		describe_texts(out, &node->holders);
	}
}

/* The caller frees the text. */
static char *describe(const struct capture *capture)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	vec_for_each(owner, &capture->owners) {
		fprintf(out, "\n%s %zu %zu %zu %zu %s", owner->name, (size_t)owner->retained_bytes,
			(size_t)owner->shared_bytes, (size_t)owner->instances,
			(size_t)owner->entries, owner->inner_field ?: "");
		describe_texts(out, &owner->fields);
		describe_texts(out, &owner->path);
	}
	describe_tree(out, &capture->retained);
	describe_tree(out, &capture->paths);
	fclose(out);
	return text;
}

static void check_same(const struct subject *s, const char *expected, const struct run *run)
{
	autofree char *found = describe(&run->capture);
	size_t at = 0;

	while (found[at] && found[at] == expected[at])
		at++;
	if (found[at] != expected[at])
		fail_msg("seed %u: expected%.300s\nbut found%.300s", s->seed,
			 (char *)memrchr(expected, '\n', at), (char *)memrchr(found, '\n', at));
}

TEST(neither_threads_nor_a_file_change_the_result)
{
	for (unsigned seed = 0; seed < 5 * LARGE_GRAPHS; seed++) {
		struct subject s = seed < LARGE_GRAPHS ? rolled(seed, 2000) : small_graph(seed);
		struct run alone = RUN_ON(1), several = RUN_ON(4), in_file = { 4, 0, UNKNOWN };
		autofree char *expected = NULL;

		analyse_and_check(&s, &alone);
		expected = describe(&alone.capture);
		analyse_and_check(&s, &several);
		check_same(&s, expected, &several);
		analyse_and_check(&s, &in_file);
		check_same(&s, expected, &in_file);
		assert_true(in_file.graph.arena.file_used && !in_file.graph.arena.own_bytes);
		run_free(&alone);
		run_free(&several);
		run_free(&in_file);
		subject_free(&s);
	}
}

/* The budget rises slowly, so that each stage has its turn to run out. run_free() finds leaks. */
TEST(a_file_that_cannot_grow_ends_any_stage_without_a_leak)
{
	struct subject s = { 0 };
	autofree uint32_t *dominators = model_queue_and_map(&s.heap, 300);
	size_t in_blocks = 0, in_nodes = 0, in_walk = 0;
	int ret = -ENOSPC;

	s.reference = reference_of(&s.heap, dominators);
	for (uint64_t budget = 0; ret; budget += 2 * KIB + budget / 32) {
		struct run run = { 1 + budget % 3, budget, 0 };

		ret = analyse(&s.heap, &run);
		assert_int_equal(ret, run.graph.arena.error ? -ENOSPC : 0);
		if (!ret)
			check_counted_once(&s, &run.capture);
		else if (run.analysis.walk.places)
			in_walk++;
		else
			++*(run.analysis.nodes.graph ? &in_nodes : &in_blocks);
		run_free(&run);
	}
	assert_true(in_blocks && in_nodes && in_walk);
	subject_free(&s);
}

TEST(a_file_that_fills_up_ends_the_analysis)
{
	struct model_heap heap = { 0 };
	struct run run = { 4, 0, 4 * MIB };

	free(model_list(&heap, 50000, true));
	assert_int_equal(analyse(&heap, &run), -ENOSPC);
	assert_int_equal(run.graph.arena.file_bytes, 4 * MIB);
	run_free(&run);
	model_free(&heap);
}

TEST(the_dominators_that_the_large_shapes_state_are_those_of_the_reference)
{
	for (unsigned shape = 0; shape < 3; shape++) {
		struct subject s = { shape };
		autofree uint32_t *stated = shape < 2 ? model_list(&s.heap, 50, shape) :
							model_queue_and_map(&s.heap, 50);

		s.reference = reference_of(&s.heap, NULL);
		for (uint32_t i = 0; i < s.heap.objects.len; i++)
			check(&s,
			      s.reference.vertices[i].dominator ==
				      (i ? stated[i] : s.reference.root),
			      i);
		subject_free(&s);
	}
}

static void check_list_of_a_million(bool has_links_back)
{
	struct subject s = { 0 };
	autofree uint32_t *dominators = model_list(&s.heap, MILLION, has_links_back);
	struct run run = RUN_ON(1);

	s.reference = reference_of(&s.heap, dominators);
	analyse_and_check(&s, &run);
	assert_int_equal(run.capture.owners.len, 1);
	assert_string_equal(run.capture.owners.items[0].name, "static Shop.QUEUE");
	assert_int_equal(run.capture.owners.items[0].retained_bytes, 24 + 24 * MILLION);
	assert_in_range(run.capture.paths.len, 1, 10);
	run_free(&run);
	subject_free(&s);
}

TEST(a_singly_linked_list_of_a_million_has_one_owner)
{
	check_list_of_a_million(false);
}

TEST(a_doubly_linked_list_of_a_million_has_one_owner)
{
	check_list_of_a_million(true);
}

static uint64_t bytes_below(const path_tree *tree, const char *frame)
{
	uint64_t bytes = 0;

	vec_for_each(leaf, tree)
		for (uint32_t at = leaf->parent; at != NO_INDEX; at = tree->items[at].parent)
			bytes += strcmp(tree->items[at].frame, frame) ? 0 : leaf->bytes;
	return bytes;
}

TEST(what_a_queue_shares_with_a_map_belongs_to_both)
{
	const uint64_t items = MILLION / 5, shared_bytes = items * ITEM_WORDS * 8;
	struct subject s = { 0 };
	autofree uint32_t *dominators = model_queue_and_map(&s.heap, items);
	struct run run = RUN_ON(4);
	const path_tree *retained = &run.capture.retained;
	const uint32_t *statics = model_slots(&s.heap, 0);

	s.reference = reference_of(&s.heap, dominators);
	analyse_and_check(&s, &run);
	assert_int_equal(bytes_below(retained, "static app.Shop.QUEUE"),
			 s.reference.vertices[statics[0]].retained_bytes);
	assert_int_equal(bytes_below(retained, "static app.Shop.BY_ID"),
			 s.reference.vertices[statics[1]].retained_bytes);
	assert_int_equal(bytes_below(retained, FRAME_SHARED "app.Order"), shared_bytes);
	assert_true(run.capture.owners.len > 0);
	assert_new_string(text_list_join(&run.capture.owners.items[0].fields, ", "),
			  "static app.Shop.BY_ID, static app.Shop.QUEUE");
	assert_int_equal(run.capture.owners.items[0].shared_bytes, shared_bytes);
	run_free(&run);
	subject_free(&s);
}

static void assert_newer_objects_are_followed(bool link_is_like_the_missed)
{
	enum {
		HOLDER,
		HELD,
		HELD_BY_LOCAL,
		DEAD,
		MISSED,
		BELOW_MISSED,
		LINK,
		LOCAL,
		GARBAGE,
		COUNT
	};
	static const char *const fields[] = { "next" };
	struct model_heap heap = { .block_objects = 3, .newer_objects = COUNT - LINK };
	struct run run = RUN_ON(1);

	model_add_class(&heap, (struct model_class){ xstrdup("app.Node"), MODEL_PLAIN, fields, 1 });
	model_add_class(&heap, (struct model_class){ xstrdup("[Lapp.Node;"), MODEL_ARRAY });
	model_add_class(&heap, (struct model_class){ xstrdup("app.Link"), MODEL_PLAIN, fields, 1 });
	/* Each set of them has another size. The local variable holds an array. */
	for (uint32_t i = 0; i < COUNT; i++)
		model_add_object(&heap, i == LINK && !link_is_like_the_missed ? 2 : i == LOCAL,
				 2 << i, 1);
	*model_slots(&heap, HOLDER) = LINK;
	*model_slots(&heap, LINK) = HELD;
	*model_slots(&heap, LOCAL) = HELD_BY_LOCAL;
	*model_slots(&heap, DEAD) = *model_slots(&heap, GARBAGE) = MISSED;
	*model_slots(&heap, MISSED) = BELOW_MISSED;
	vec_push(&heap.roots, (struct graph_root){ HOLDER, .kind = GRAPH_JNI });
	vec_push(&heap.roots, (struct graph_root){ LOCAL, .kind = GRAPH_LOCAL });
	assert_int_equal(analyse(&heap, &run), 0);
	/* The link stands in for what held HELD at the cut. An array never does. */
	assert_int_equal(capture_total(&run.capture).instances, 4);
	assert_int_equal(capture_total(&run.capture).bytes,
			 (16 << HOLDER) + (16 << LINK) + (16 << HELD) + (16 << HELD_BY_LOCAL));
	assert_int_equal(run.analysis.doubts.missed_bytes,
			 link_is_like_the_missed ? 0 : (16 << MISSED) + (16 << BELOW_MISSED));
	run_free(&run);
	model_free(&heap);
}

TEST(newer_objects_are_followed_but_not_counted_and_tell_what_was_missed)
{
	assert_newer_objects_are_followed(false);
}

TEST(a_stand_in_makes_up_for_what_was_missed_of_its_class)
{
	assert_newer_objects_are_followed(true);
}

TEST(one_newer_holder_stands_in_for_each_that_was_lost)
{
	enum {
		OLD_NODE,
		KEPT,
		MOVED,
		KEY,
		BUFFER,
		BESIDE_OLD,
		STAND_IN,
		SECOND_HOLDER,
		EMPTY,
		COUNT
	};
	static const char *const fields[] = { "next", "value", "key", "buffer" };
	static const uint32_t slots[COUNT][4] = {
		[OLD_NODE] = { BESIDE_OLD, KEPT, MODEL_NULL, MODEL_NULL },
		[BESIDE_OLD] = { STAND_IN, KEPT, MODEL_NULL, MODEL_NULL },
		[STAND_IN] = { SECOND_HOLDER, MOVED, KEY, BUFFER },
		[SECOND_HOLDER] = { EMPTY, MOVED, MODEL_NULL, MODEL_NULL },
		[EMPTY] = { MODEL_NULL, MODEL_NULL, MODEL_NULL, MODEL_NULL },
	};
	struct model_heap heap = { .block_objects = 3, .newer_objects = COUNT - KEY };
	struct run run = RUN_ON(1);

	model_add_class(&heap, (struct model_class){ xstrdup("app.Node"), MODEL_PLAIN, fields, 4 });
	model_add_class(&heap, (struct model_class){ xstrdup("app.Leaf"), MODEL_PLAIN });
	for (uint32_t i = 0; i < COUNT; i++) {
		bool is_leaf = i >= KEPT && i <= BUFFER;

		model_add_object(&heap, is_leaf, 2 << i, is_leaf ? 0 : 4);
		if (!is_leaf)
			memcpy(model_slots(&heap, i), slots[i], sizeof(slots[i]));
	}
	vec_push(&heap.roots, (struct graph_root){ OLD_NODE, .kind = GRAPH_JNI });
	assert_int_equal(analyse(&heap, &run), 0);
	assert_int_equal(capture_total(&run.capture).bytes, (16 << OLD_NODE) + (16 << KEPT) +
								    (16 << MOVED) +
								    (16 << STAND_IN) + (16 << KEY));
	run_free(&run);
	model_free(&heap);
}

/* Two entries are new. The table's second reading finds one, and a node's first reading both. */
static uint64_t dropped_bytes_if(bool table_was_read_at_cut)
{
	enum { TABLE, OLD_ENTRY, IN_TABLE, IN_CHAIN, VALUE, COUNT };
	static const char *const fields[] = { "a", "b", "c", "d", "read_later" };
	struct model_heap heap = { .block_objects = 1,
				   .newer_objects = COUNT - IN_TABLE,
				   .objects_at_cut = table_was_read_at_cut,
				   .has_later_edges = true };
	struct run run = RUN_ON(1);
	uint64_t bytes;

	model_add_class(&heap, (struct model_class){ xstrdup("app.Node"), MODEL_PLAIN, fields, 5 });
	model_add_class(&heap, (struct model_class){ xstrdup("app.Leaf"), MODEL_PLAIN });
	for (uint32_t i = 0; i < COUNT; i++)
		model_add_object(&heap, i == VALUE, 8 << i, i == VALUE ? 0 : 5);
	model_slots(&heap, TABLE)[0] = OLD_ENTRY;
	model_slots(&heap, TABLE)[4] = IN_TABLE;
	model_slots(&heap, OLD_ENTRY)[0] = IN_TABLE;
	model_slots(&heap, OLD_ENTRY)[1] = IN_CHAIN;
	model_slots(&heap, IN_CHAIN)[0] = VALUE;
	vec_push(&heap.roots, (struct graph_root){ TABLE, .kind = GRAPH_JNI });
	assert_int_equal(analyse(&heap, &run), 0);
	bytes = run.analysis.dropped_bytes;
	run_free(&run);
	model_free(&heap);
	return bytes;
}

TEST(what_was_dropped_unseen_is_measured_by_what_has_replaced_it)
{
	assert_int_equal(dropped_bytes_if(true), 512 + 1024);
	assert_int_equal(dropped_bytes_if(false), 256 + 512 + 1024);
}

/* Nothing reaches three objects of 1, 2 and 4 MiB. Each points to the next, or in a cycle. */
static struct unreached_doubts doubts_of(const char *const names[3], bool is_cycle)
{
	static const char *const fields[] = { "next" };
	struct model_heap heap = { .block_objects = 2 };
	struct run run = RUN_ON(1);
	struct unreached_doubts doubts;

	for (uint32_t i = 0; i < 3; i++) {
		model_add_class(
			&heap,
			names[i][0] == '[' ?
				(struct model_class){ xstrdup(names[i]), MODEL_ARRAY } :
				(struct model_class){ xstrdup(names[i]), MODEL_PLAIN, fields, 1 });
		model_add_object(&heap, i, MIB / 8 << i, 1);
		*model_slots(&heap, i) = i < 2 || is_cycle ? (i + 1) % 3 : MODEL_NULL;
	}
	assert_int_equal(analyse(&heap, &run), 0);
	doubts = run.analysis.doubts;
	run_free(&run);
	model_free(&heap);
	return doubts;
}

TEST(a_chain_of_unreached_nodes_cannot_have_changed_hands_but_its_values_can)
{
	static const struct {
		const char *names[3];
		bool is_cycle;
		uint64_t largest_mib, movable_mib;
	} cases[] = {
		{ { "app.Holder", "[Lapp.Item;", "app.Item" }, false, 7, 6 },
		{ { "[Lapp.Item;", "app.Item", "app.Detail" }, false, 6, 6 },
		{ { "java.util.TreeMap$Entry", "java.util.HashMap$Node", "app.Item" },
		  false,
		  7,
		  0 },
		{ { "java.util.HashMap$Node", "app.Item", "app.Detail" }, false, 7, 4 },
		{ { "java.util.TreeMap$Entry", "java.util.HashMap$Node", "java.util.TreeMap" },
		  true,
		  7,
		  3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct unreached_doubts doubts = doubts_of(cases[i].names, cases[i].is_cycle);

		assert_int_equal(doubts.largest_bytes, cases[i].largest_mib * MIB);
		assert_int_equal(doubts.largest_movable_bytes, cases[i].movable_mib * MIB);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			small_graphs_have_the_dominators_fields_and_paths_of_the_reference),
		cmocka_unit_test(neither_threads_nor_a_file_change_the_result),
		cmocka_unit_test(a_file_that_cannot_grow_ends_any_stage_without_a_leak),
		cmocka_unit_test(a_file_that_fills_up_ends_the_analysis),
		cmocka_unit_test(
			the_dominators_that_the_large_shapes_state_are_those_of_the_reference),
		cmocka_unit_test(a_singly_linked_list_of_a_million_has_one_owner),
		cmocka_unit_test(a_doubly_linked_list_of_a_million_has_one_owner),
		cmocka_unit_test(what_a_queue_shares_with_a_map_belongs_to_both),
		cmocka_unit_test(
			newer_objects_are_followed_but_not_counted_and_tell_what_was_missed),
		cmocka_unit_test(a_stand_in_makes_up_for_what_was_missed_of_its_class),
		cmocka_unit_test(one_newer_holder_stands_in_for_each_that_was_lost),
		cmocka_unit_test(what_was_dropped_unseen_is_measured_by_what_has_replaced_it),
		cmocka_unit_test(
			a_chain_of_unreached_nodes_cannot_have_changed_hands_but_its_values_can),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
