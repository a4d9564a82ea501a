/* Views and formats, on captures that no one JVM would give. */
#include "unit.h"

#include <jansson.h>
#include <malloc.h>

#include "base/text.h"
#include "base/time.h"
#include "export/format.h"
#include "model/focus.h"
#include "model/names.h"

#define FILLERS 400
#define NOON_NS 1893585600000000000ULL

static void add_class(struct capture *capture, const char *name, uint64_t instances, uint64_t bytes)
{
	vec_push(&capture->classes, (struct capture_class){ xstrdup(name), instances, bytes });
}

static struct capture_space space(const char *name, uint64_t used)
{
	return (struct capture_space){ xstrdup(name), UNKNOWN, UNKNOWN, used,
				       2 * used,      used,    UNKNOWN };
}

static void add_to_group(capture_groups *groups, size_t at, const char *name,
			 struct class_share share)
{
	if (at == groups->len)
		vec_push(groups, (struct capture_group){ .name = xstrdup(name) });
	groups->items[at].instances += share.instances;
	groups->items[at].bytes += share.bytes;
	vec_push(&groups->items[at].classes, share);
}

/* Deals the classes out among two generations, every age and every lock state. */
static void deal(struct capture *capture)
{
	static const char *const states[] = { "unlocked", "biased", "stack-locked", "lightweight",
					      "inflated" };

	for (uint32_t i = 0; i < capture->classes.len; i++) {
		const struct capture_class *class = &capture->classes.items[i];
		struct class_share share = { i, class->instances, class->bytes };
		autofree char *age = i % 17 < 16 ? xasprintf("%u", i % 17) : xstrdup("old");

		vec_push(&capture->generations.items[i % 2].classes, share);
		add_to_group(&capture->ages, i % 17, age, share);
		add_to_group(&capture->lock_states, i % 5, states[i % 5], share);
		if (i % 3 == 0)
			vec_push(&capture->hashed, share);
	}
}

static uint32_t add_step(struct capture *capture, uint32_t parent, const char *frame)
{
	vec_push(&capture->paths, (struct capture_path){ parent, NO_INDEX, xstrdup(frame) });
	return capture->paths.len - 1;
}

static void add_leaf(struct capture *capture, uint32_t parent, uint32_t index)
{
	const struct capture_class *class = &capture->classes.items[index];

	vec_push(&capture->paths,
		 (struct capture_path){ parent, index, class_display_name(class->name),
					class->instances, class->bytes });
}

/* A map with the two largest classes, a chain 60 steps deep, and a root for each other class. */
static void add_paths(struct capture *capture)
{
	uint32_t at = add_step(capture, NO_INDEX, "static Shop.ORDERS");

	at = add_step(capture, add_step(capture, at, "java.util.HashMap.table"),
		      "java.util.HashMap$Node[]");
	add_leaf(capture, at, 1);
	at = add_step(capture, add_step(capture, at, "java.util.HashMap$Node.value"),
		      "Shop$Order.note");
	add_leaf(capture, at, 0);
	at = add_step(capture, NO_INDEX, "thread worker-3");
	for (int i = 0; i < 60; i++)
		at = add_step(capture, at, "com.example.Link.next");
	add_leaf(capture, at, 2);
	for (uint32_t i = 3; i < capture->classes.len; i++) {
		autofree char *root = xasprintf("static Shop.PART_%u", i);

		add_leaf(capture, add_step(capture, NO_INDEX, root), i);
	}
}

static struct capture shop(void)
{
	struct capture capture = {
		.time_ns = NOON_NS,
		.jvm = { 4242, xstrdup("21.0.10"), xstrdup("G1"), xstrdup("com.example.Shop"), NULL,
			 UNKNOWN },
		.quality = { xstrdup("uprobe"), xstrdup("present"), true,
			     .duration_ns = 412 * NS_PER_MS },
		.heap = { 600 * MIB, GIB, 2 * GIB, UNKNOWN },
		.has_ranges = true,
	};

	add_class(&capture, "[B", 3000000, 300 * MIB);
	add_class(&capture, "java.util.HashMap$Node", 4000000, 128000000);
	add_class(&capture,
		  "org.example.enterprise.beans.factory.support.internal.generated."
		  "AbstractSingletonProxyFactoryBean$$EnhancedByAByteCodeLibrary$$1",
		  1000000, 64000000);
	add_class(&capture, "[[Ljava.lang.String;", 1000, 8000000);
	add_class(&capture, "Shop$$Lambda/0x00007f0001000a00", 30, 3000000);
	add_class(&capture, "Shop$$Lambda/0x00007f0001000c00", 20, 2000000);
	for (int i = FILLERS; i > 0; i--) {
		autofree char *name = xasprintf("com.example.part%d.Item%d", i % 40, i);

		add_class(&capture, name, i, 16UL * i);
	}
	vec_push(&capture.generations,
		 (struct capture_generation){ space("young", 200 * MIB), 1234 });
	vec_push(&capture.generations,
		 (struct capture_generation){ space("old", 400 * MIB), UNKNOWN });
	vec_push(&capture.generations.items[0].spaces, space("eden", 190 * MIB));
	vec_push(&capture.generations.items[0].spaces, space("survivor", 10 * MIB));
	for (vaddr_t at = GIB; at < GIB + 100 * MIB; at += MIB) {
		bool is_old = at / MIB % 3;

		vec_push(&capture.regions,
			 (struct capture_region){ at, at + MIB, at + MIB,
						  xstrdup(is_old ? "old" : "eden"), is_old,
						  MIB / 2 });
		vec_push(&vec_last(&capture.regions)->ranges,
			 (struct address_range){ at, at + MIB / 2 });
	}
	deal(&capture);
	add_paths(&capture);
	return capture;
}

static char *render(const struct format *format, struct report report)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	report.view = report.view ?: &views[format->default_view];
	format->write(&report, out);
	assert_int_equal(fclose(out), 0);
	assert_int_equal(strlen(text), size);
	return text;
}

static json_t *parse(const char *text)
{
	json_error_t error;
	json_t *document = json_loads(text, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);

	if (!document)
		fail_msg("line %d: %s", error.line, error.text);
	return document;
}

static size_t count_of(const char *text, char byte)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == byte;
	return count;
}

static uint64_t class_total(const struct capture *capture)
{
	uint64_t bytes = 0;

	vec_for_each(class, &capture->classes)
		bytes += class->bytes;
	return bytes;
}

static uint64_t flame_total(const struct capture *capture, const struct view *view)
{
	autofree char *text = render(&format_collapsed, (struct report){ capture, .view = view });
	uint64_t bytes = 0;
	char *rest;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		bytes += strtoull(strrchr(line, ' '), NULL, 10);
	return bytes;
}

static void assert_flames_add_up(const struct capture *capture)
{
	for (const struct view *view = views; view->name; view++)
		if (format_collapsed.can_show(view) && !view->is_outside_heap &&
		    !view->needs_allocations && view->id != VIEW_WASTE)
			assert_int_equal(flame_total(capture, view), class_total(capture));
}

TEST(every_text_view_fits_a_screen)
{
	autocapture struct capture capture = shop();

	for (size_t columns = 80; columns <= 120; columns += 20) {
		for (const struct view *view = views; view->id != VIEW_DIRECT; view++) {
			autofree char *text =
				render(&format_text, (struct report){ &capture, .view = view,
								      .columns = columns });
			char *rest;

			assert_in_range(count_of(text, '\n'), view->id == VIEW_OWNER ? 8 : 15, 24);
			for (char *line = strtok_r(text, "\n", &rest); line;
			     line = strtok_r(NULL, "\n", &rest))
				assert_in_range(text_columns(line), 1, columns);
		}
	}
}

TEST(text_merges_hidden_classes_and_accounts_for_the_rest)
{
	autocapture struct capture capture = shop();
	autofree char *text = render(&format_text, (struct report){ &capture, .top = 5 });

	assert_contains(text, capture.classes.items[2].name);
	assert_contains(text, "\n 1.5%    7.6 MiB      1,000  java.lang.String[][]\n"
			      " 1.0%    4.8 MiB         50  Shop$$Lambda\n"
			      " 0.2%    1.2 MiB     80,200  (400 more)\n"
			      " 100%  496.7 MiB  8,081,250  total\n");
	assert_contains(text, "garbage included");
	assert_contains(text, "--live");
}

TEST(text_says_when_a_capture_is_incomplete)
{
	autocapture struct capture capture = shop();
	autofree char *text = NULL;

	capture.quality.complete = false;
	capture.quality.approximate = true;
	capture.quality.bytes_skipped = 3 * MIB;
	capture_note(&capture, NOTE_TIMED_OUT, "The time ran out.");
	text = render(&format_text, (struct report){ &capture });
	assert_contains(text, "\nINCOMPLETE, approximate census, 3.0 MiB not read");
	assert_contains(text, "\nNote: The time ran out.\n");
	assert_in_range(count_of(text, '\n'), 20, 24);
}

static struct capture traced_shop(void)
{
	struct capture capture = shop();

	free(capture.quality.scope);
	capture.quality.scope = xstrdup("reachable");
	capture.heap.unreached_bytes = 90 * MIB;
	return capture;
}

TEST(paths_open_with_their_holders_and_join_steps_that_do_not_branch)
{
	autocapture struct capture capture = traced_shop();
	const struct view *view = format_default_view(&format_text, &capture);
	autofree char *text =
		render(&format_text, (struct report){ &capture, .view = view, .columns = 80 });

	assert_in_range(count_of(text, '\n'), 20, 23);
	assert_contains(text, "85.0%  422.1 MiB  7,000,000  static Shop.ORDERS  byte[] 71.1%");
	assert_contains(text,
			"\n        90.0 MiB             not reached         probably garbage\n");
	assert_contains(text, "\n85.0%  422.1 MiB  7,000,000  static Shop.ORDERS\n"
			      "60.4%  300.0 MiB  3,000,000    Shop$Order.note > byte[]\n"
			      "24.6%  122.1 MiB  4,000,000    java.util.HashMap$Node\n"
			      "12.3%   61.0 MiB  1,000,000  thread worker-3\n");
	assert_contains(text, "\nComplete trace, reachable only (");
	assert_null(strstr(text, "--live"));
	assert_ptr_equal(format_default_view(&format_histo, &capture), &views[VIEW_CLASS]);
}

TEST(focus_keeps_the_paths_that_end_in_its_classes)
{
	autocapture struct capture capture = traced_shop();
	struct focus focus = { 0 };
	struct error err;

	assert_int_equal(focus_init(&focus, "HashMap", &err), 0);
	focus_apply(&focus, &capture);
	focus_free(&focus);
	assert_int_equal(capture.paths.len, 4);
	assert_new_string(
		render(&format_collapsed, (struct report){ &capture, .view = &views[VIEW_PATH] }),
		"static Shop.ORDERS;java.util.HashMap.table;java.util.HashMap$Node[];"
		"java.util.HashMap$Node 128000000\n");
}

TEST(flame_weights_add_up_even_if_groups_miss_some_objects)
{
	autocapture struct capture capture = shop();
	autofree char *text = NULL;

	assert_flames_add_up(&capture);
	capture.classes.items[0].instances++;
	capture.classes.items[0].bytes += 24;
	assert_flames_add_up(&capture);
	text = render(&format_collapsed, (struct report){ &capture, .view = &views[VIEW_AGE] });
	assert_contains(text, "\n(unknown);byte[] 24\n");
}

TEST(flames_nest_packages)
{
	autocapture struct capture capture = shop();
	autofree char *text = render(&format_collapsed, (struct report){ &capture });

	assert_contains(text, "(primitive arrays);byte[] 314572800\n"
			      "java;java.util;java.util.HashMap$Node 128000000\n"
			      "java;java.lang;java.lang.String[][] 8000000\n");
	assert_contains(text, "\n(default package);Shop$$Lambda 5000000\n");
}

TEST(odd_names_stay_on_their_line_and_in_their_frame)
{
	static const char *const names[][2] = {
		{ "a;b\n\033[2J", "a\\u003bb\\u000a\\u001b[2J" },
		{ "\"\xc0\x80\xff", "\"\\u0000\\xff" },
		{ "#Row 12", "\\u0023Row\\u002012" },
		{ "two words", "two words" },
		{ "[[I", "int[][]" },
		{ "[LA$$Lambda$1/12345;", "A$$Lambda$1[]" },
		{ "A/0x", "A/0x" },
		{ "[L;", "[L\\u003b" },
		{ "[", "[" },
		{ "", "(unnamed)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		autocapture struct capture capture = { 0 };
		autofree char *expected = xasprintf("%s 16\n", names[i][1]);

		add_class(&capture, names[i][0], 1, 16);
		assert_new_string(render(&format_collapsed,
					 (struct report){ &capture, .view = &views[VIEW_CLASS] }),
				  expected);
	}
}

TEST(no_format_passes_on_what_the_target_wrote)
{
	static const char hostile[] = "\033]0;x\a\r\xc2\x9b\xc0\x80\xff\xed\xa0\xbd";
	autocapture struct capture capture = shop();
	char **texts[] = { &capture.jvm.main,
			   &capture.jvm.version,
			   &capture.jvm.container,
			   &capture.classes.items[0].name,
			   &capture.paths.items[0].frame,
			   &capture.regions.items[0].kind,
			   &capture.generations.items[0].whole.name };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		free(*texts[i]);
		*texts[i] = xstrdup(hostile);
	}
	capture_note(&capture, NOTE_CAVEAT, "%s", hostile);
	for (const struct format *const *format = formats; *format; format++) {
		for (const struct view *view = views; view->name; view++) {
			autofree char *text = NULL;

			if (!(*format)->write || (*format)->is_binary ||
			    ((*format)->can_show && !(*format)->can_show(view)))
				continue;
			text = render(*format, (struct report){ &capture, .view = view });
			assert_null(strpbrk(strstr(text, "<script id=\"data") ?: text,
					    "\033\a\r\xc2\xc0\xff\xed"));
		}
	}
}

TEST(a_name_of_nothing_but_packages_makes_a_shallow_tree)
{
	autocapture struct capture capture = { 0 };
	autofree char *name = xcalloc(65536, 1), *text = NULL;

	add_class(&capture, memset(name, '.', 65535), 1, 16);
	text = render(&format_collapsed, (struct report){ &capture });
	assert_int_equal(count_of(text, ';'), 16);
}

TEST(json_has_null_for_what_is_unknown)
{
	autocapture struct capture capture = shop();
	autofree char *text = render(&format_json, (struct report){ &capture });
	json_auto_t *document = parse(text);

	assert_int_equal(json_unpack(document, "{s{sn sn} s{sn} s[{sn sn}{sn}]}", "jvm",
				     "start_time", "container", "heap", "filler_bytes",
				     "generations", "start", "largest_free", "collections"),
			 0);
	assert_contains(text,
			"\"live_bytes\": 524288, \"ranges\": [[\"0x40000000\", \"0x40080000\"]]}");
}

static size_t allocated(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static ssize_t note_peak(void *peak, const char *bytes __attribute__((unused)), size_t size)
{
	*(size_t *)peak = MAX(*(size_t *)peak, allocated());
	return (ssize_t)size;
}

TEST(json_of_many_ranges_takes_no_memory_of_its_own)
{
	autocapture struct capture capture = shop();
	size_t before, peak = 0;
	FILE *out = fopencookie(&peak, "w", (cookie_io_functions_t){ .write = note_peak });

	for (vaddr_t at = 0; at < 300000; at++)
		vec_push(&capture.regions.items[0].ranges, (struct address_range){ at, at + 1 });
	before = allocated();
	format_json.write(&(struct report){ &capture }, out);
	fclose(out);
	assert_in_range(peak, before, before + 64 * KIB);
}

TEST(ranges_that_would_not_load_again_are_left_out_with_a_note)
{
	autocapture struct capture capture = shop();
	size_t notes = capture.quality.notes.len;
	address_ranges *ranges = &capture.regions.items[0].ranges;

	vec_for_each(region, &capture.regions)
		vec_free(&region->ranges);
	capture.has_ranges = true;
	ranges->items = xcalloc(MAX_SAVED_RANGES + 1, sizeof(*ranges->items));
	ranges->len = MAX_SAVED_RANGES;
	capture_bound_ranges(&capture);
	assert_true(capture.has_ranges && ranges->len && capture.quality.notes.len == notes);
	ranges->len++;
	capture_bound_ranges(&capture);
	assert_false(capture.has_ranges || ranges->len);
	assert_contains(vec_last(&capture.quality.notes)->text, "10,000,001 ranges are left out");
}

static size_t count_matches(const char *pattern)
{
	autocapture struct capture capture = shop();
	struct focus focus = { 0 };
	struct error err;

	if (focus_init(&focus, pattern, &err) < 0)
		return SIZE_MAX;
	focus_apply(&focus, &capture);
	focus_free(&focus);
	assert_flames_add_up(&capture);
	return capture.classes.len;
}

TEST(focus_takes_regular_expressions_and_pasted_names)
{
	assert_int_equal(count_matches("^com\\.example\\."), FILLERS);
	assert_int_equal(count_matches("Node$|Lambda$"), 3);
	assert_int_equal(count_matches("HashMap$Node"), 1);
	assert_int_equal(count_matches("byte[]"), 1);
	assert_int_equal(count_matches("byte[][]"), 0);
	assert_int_equal(count_matches("[Ljava.lang.String;"), 1);
	assert_int_equal(count_matches("(Node"), SIZE_MAX);
}

TEST(focus_keeps_shares_of_the_whole_heap_and_shows_in_json)
{
	autocapture struct capture capture = shop();
	struct focus focus = { 0 };
	struct error err;
	autofree char *text = NULL, *json = NULL;

	assert_int_equal(focus_init(&focus, "Node", &err), 0);
	focus_apply(&focus, &capture);
	text = render(&format_text, (struct report){ &capture, &views[VIEW_GENERATION] });
	json = render(&format_json, (struct report){ &capture });
	focus_free(&focus);
	assert_contains(text, "24.6%  122.1 MiB  4,000,000  old\n"
			      "24.6%  122.1 MiB  4,000,000    java.util.HashMap$Node\n");
	assert_contains(json, "\"pattern\": \"Node\", \"excluded_instances\": 4081250");
	assert_contains(json, "\"instances\": 4000000, \"bytes\": 128000000, \"class\": 0}");
}

static char *render_recording(const struct format *format)
{
	const struct event *events[] = {
		&(struct event){ EVENT_GC_BEGIN, 2000000, "Major" },
		&(struct event){ EVENT_GC_BEGIN, 3000000, "Mi\nnor" },
		&(struct event){ EVENT_MARK_END, 4000000, .generation = "old", .seqnum = UNKNOWN },
		&(struct event){ EVENT_PAGE_FREE, 5000000, .seqnum = 7, .start = 4096,
				 .size = 2 * MIB, .live_bytes = UNKNOWN },
		&(struct event){ EVENT_GC_END, 9000000, "Major", "System.gc()" },
	};
	struct recording_header header = {
		1000000, NOON_NS, { 4242, .start_time_ns = UNKNOWN }, .shows_pages = true
	};
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	void *writer = format->recording->begin(&header, out);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		format->recording->event(writer, events[i]);
	format->recording->end(writer,
			       &(struct recording_summary){ 11000000, ARRAY_SIZE(events), 2 });
	fclose(out);
	return text;
}

TEST(recordings_pair_ends_with_beginnings_and_invent_nothing)
{
	autofree char *text = render_recording(&format_text),
		      *json = render_recording(&format_json);

	assert_contains(
		text,
		"   0.002000                                        gc_begin Mi\\u000anor\n"
		"   0.003000                                        mark_end old\n"
		"   0.004000                                        page_free 0x1000, 2.0 MiB, "
		"seqnum 7\n"
		"   0.008000   7.00 ms                            Major (System.gc())\n\n"
		"1 collection in 10.0 ms; 5 events, 2 lost.\n");
	assert_int_equal(count_of(json, '\n'), 7);
	assert_contains(json, "\"generation\": \"old\", \"seqnum\": null}\n");
	assert_contains(json, "\"size\": 2097152, \"seqnum\": 7, \"refcount\": null}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_text_view_fits_a_screen),
		cmocka_unit_test(text_merges_hidden_classes_and_accounts_for_the_rest),
		cmocka_unit_test(text_says_when_a_capture_is_incomplete),
		cmocka_unit_test(paths_open_with_their_holders_and_join_steps_that_do_not_branch),
		cmocka_unit_test(focus_keeps_the_paths_that_end_in_its_classes),
		cmocka_unit_test(flame_weights_add_up_even_if_groups_miss_some_objects),
		cmocka_unit_test(flames_nest_packages),
		cmocka_unit_test(odd_names_stay_on_their_line_and_in_their_frame),
		cmocka_unit_test(no_format_passes_on_what_the_target_wrote),
		cmocka_unit_test(a_name_of_nothing_but_packages_makes_a_shallow_tree),
		cmocka_unit_test(json_has_null_for_what_is_unknown),
		cmocka_unit_test(json_of_many_ranges_takes_no_memory_of_its_own),
		cmocka_unit_test(ranges_that_would_not_load_again_are_left_out_with_a_note),
		cmocka_unit_test(focus_takes_regular_expressions_and_pasted_names),
		cmocka_unit_test(focus_keeps_shares_of_the_whole_heap_and_shows_in_json),
		cmocka_unit_test(recordings_pair_ends_with_beginnings_and_invent_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
