/*
 * Saving any capture and loading it changes nothing. One walk over the model serves twice: with the
 * same seed it first makes a capture up, and then checks the one that was loaded.
 */
#include "unit.h"

#include "base/time.h"
#include "model/json.h"
#include "model/load.h"
#include "tests/mock/dice.h"

#define CAPTURES 300
#define MAX_ELEMENTS 6

static struct dice dice;
static unsigned seed;
static bool checking;

#define SET(member, value)                                                  \
	do {                                                                \
		__typeof__(member) wanted = (value);                        \
		if (checking && (member) != wanted)                         \
			fail_msg("seed %u: %s has changed", seed, #member); \
		(member) = wanted;                                          \
	} while (0)

#define SET_TEXT(member, value) set_text(&(member), value, #member)

/* Visits the elements of a list of that length. */
#define FILL(item, vec, length)                                            \
	SET((vec)->len, length);                                           \
	if (!checking)                                                     \
		(vec)->items = xcalloc((vec)->len, sizeof(*(vec)->items)); \
	vec_for_each(item, vec)

static void set_text(char **member, char *value, const char *name)
{
	if (checking && (*member && value ? strcmp(*member, value) != 0 : *member != value))
		fail_msg("seed %u: %s has changed", seed, name);
	free(*member);
	*member = value;
}

/* The number keeps it apart from the others of its list. */
static char *text(size_t number)
{
	static const char *const pieces[] = { "java.util.", "[L",	"$",
					      ";",	    "\"\\",	"\n\t\x1b",
					      "},[",	    "\xc0\x80", "\xf0\x9f\x98\x80",
					      "\xc3\xa9",   "\x7f",	"</script>" };
	char all[64] = "", *end = all;

	for (uint64_t left = roll(&dice, 5); left; left--)
		end = stpcpy(end, pieces[roll(&dice, ARRAY_SIZE(pieces))]);
	return xasprintf("%s%zu", all, number);
}

static char *text_or_null(void)
{
	return roll(&dice, 4) ? text(0) : NULL;
}

static uint64_t count(void)
{
	return roll_scale(&dice, 46);
}

static uint64_t figure(void)
{
	return roll(&dice, 4) ? count() : UNKNOWN;
}

static uint64_t moment(void)
{
	return roll(&dice, 4) ? roll(&dice, 1ULL << 42) * NS_PER_MS : UNKNOWN;
}

static size_t some(void)
{
	return roll(&dice, MAX_ELEMENTS + 1);
}

static void make_jvm(struct jvm_info *jvm)
{
	SET(jvm->pid, roll_scale(&dice, 22));
	SET_TEXT(jvm->version, text_or_null());
	SET_TEXT(jvm->collector, text_or_null());
	SET_TEXT(jvm->main, text_or_null());
	SET_TEXT(jvm->container, text_or_null());
	SET(jvm->start_time_ns, moment());
	FILL(flag, &jvm->flags, some()) {
		SET_TEXT(flag->name, xasprintf("Flag%td", flag - jvm->flags.items));
		SET(flag->is_boolean, roll(&dice, 2));
		SET(flag->value, flag->is_boolean ? roll(&dice, 2) : count() - 9);
	}
}

static void make_quality(struct capture_quality *quality)
{
	SET_TEXT(quality->clock, text_or_null());
	SET_TEXT(quality->scope, roll(&dice, 2) ? xstrdup("reachable") : text_or_null());
	SET(quality->complete, roll(&dice, 2));
	SET(quality->approximate, roll(&dice, 2));
	FILL(note, &quality->notes, some())
		SET_TEXT(note->text, text(0));
	SET(quality->bytes_read, figure());
	SET(quality->bytes_skipped, figure());
	SET(quality->collections_during, figure());
	SET(quality->events_lost, figure());
	SET(quality->duration_ns, figure());
	/* It is saved to six digits. */
	SET(quality->sample_percent, roll(&dice, 2) ? 0 : roll(&dice, 1000001) / 1e4);
	SET(quality->sample_unseen_bytes, quality->sample_percent > 0 ? count() : 0);
}

static void make_memory(struct capture_memory *memory)
{
	SET(memory->present, roll(&dice, 2));
	if (!memory->present)
		return;
	SET(memory->rss, figure());
	SET(memory->rss_repeated, figure());
	SET(memory->swap, figure());
	SET(memory->cgroup_usage, figure());
	SET(memory->cgroup_limit, figure());
	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++) {
		SET(memory->parts[i].used, i < MEMORY_MAPPED_FILES ? figure() : UNKNOWN);
		SET(memory->parts[i].committed, i < MEMORY_MAPPED_FILES ? figure() : UNKNOWN);
		SET(memory->parts[i].resident, figure());
	}
	SET(memory->class_space.used, figure());
	SET(memory->class_space.committed, figure());
	for (enum buffer_kind i = 0; i < NR_BUFFER_KINDS; i++)
		SET(memory->unreached_buffers[i], figure());
}

static void make_classes(struct capture *capture)
{
	FILL(class, &capture->classes, 1 + some()) {
		SET_TEXT(class->name, text(0));
		SET(class->instances, count());
		SET(class->bytes, count());
		if (!capture_has_intervals(capture))
			continue;
		SET(class->instances_ci95.low, roll(&dice, class->instances + 1));
		SET(class->instances_ci95.high, class->instances + count());
		SET(class->bytes_ci95.low, roll(&dice, class->bytes + 1));
		SET(class->bytes_ci95.high, class->bytes + count());
	}
}

/* So small that all of a view together stay within their class. */
static uint64_t part_of(uint64_t whole)
{
	return roll(&dice, whole / MAX_ELEMENTS / MAX_ELEMENTS + 1);
}

static void make_shares(const struct capture *capture, class_shares *shares)
{
	FILL(share, shares, some()) {
		SET(share->class, roll(&dice, capture->classes.len));
		SET(share->instances, part_of(capture->classes.items[share->class].instances));
		SET(share->bytes, part_of(capture->classes.items[share->class].bytes));
	}
}

static void make_space(struct capture_space *space, size_t number)
{
	SET_TEXT(space->name, text(number));
	SET(space->start, figure());
	SET(space->end, figure());
	SET(space->used, figure());
	SET(space->capacity, figure());
	SET(space->free, figure());
	SET(space->largest_free, figure());
}

static void make_generations(struct capture *capture)
{
	FILL(generation, &capture->generations, 1 + roll(&dice, 2)) {
		make_space(&generation->whole, generation - capture->generations.items);
		SET(generation->collections, figure());
		FILL(space, &generation->spaces, some())
			make_space(space, 0);
		make_shares(capture, &generation->classes);
	}
}

static void make_regions(struct capture *capture)
{
	FILL(region, &capture->regions, some()) {
		SET(capture->has_ranges, seed % 2);
		SET(region->start, roll_scale(&dice, 63));
		SET(region->top, region->start + count());
		SET(region->end, region->top + count());
		SET_TEXT(region->kind, text(0));
		SET(region->generation, roll(&dice, capture->generations.len));
		SET(region->live_bytes, figure());
		FILL(range, &region->ranges, capture->has_ranges ? some() : 0) {
			SET(range->start, region->start + count());
			SET(range->end, range->start + count());
		}
		SET_TEXT(region->state, text_or_null());
		if (!region->state)
			continue;
		SET(region->seqnum, figure());
		SET(region->has_refcount, roll(&dice, 2));
		SET(region->refcount, region->has_refcount ? count() - 9 : 0);
	}
}

static void make_texts(text_list *texts, size_t length)
{
	FILL(item, texts, length)
		SET_TEXT(*item, text(0));
}

static void make_tree(const struct capture *capture, path_tree *tree, size_t length)
{
	FILL(path, tree, length) {
		SET(path->parent, roll(&dice, path - tree->items + 1) - 1);
		SET(path->class, roll(&dice, capture->classes.len + 1) - 1);
		SET_TEXT(path->frame, text(0));
		SET(path->instances, part_of(capture->classes.items[0].instances));
		SET(path->bytes, part_of(capture->classes.items[0].bytes));
		for (enum buffer_kind i = 0; i < NR_BUFFER_KINDS; i++)
			SET(path->buffer_bytes[i], count());
		if (tree != &capture->retained)
			continue;
		SET(path->owner, roll(&dice, capture->owners.len + 1));
		make_texts(&path->holders, roll(&dice, 3));
	}
}

static void make_owner(const struct capture *capture, struct capture_owner *owner)
{
	SET(owner->kind, roll(&dice, NR_OWNER_KINDS));
	SET_TEXT(owner->name, text(0));
	make_texts(&owner->fields, 1 + roll(&dice, 3));
	SET(owner->retained_bytes, part_of(capture->classes.items[0].bytes));
	SET(owner->shared_bytes, part_of(owner->retained_bytes));
	SET(owner->soft_bytes, part_of(owner->retained_bytes));
	SET(owner->native_bytes, count());
	SET_TEXT(owner->entry_class, text_or_null());
	SET_TEXT(owner->inner_field, text_or_null());
	SET(owner->inner_bytes, part_of(owner->retained_bytes));
	SET_TEXT(owner->largest_thread, text_or_null());
	make_texts(&owner->path, some());
	SET(owner->is_partial, roll(&dice, 2));
	if (owner->is_partial)
		return;
	SET(owner->instances, count());
	SET(owner->largest_instance_bytes, count());
	SET(owner->entries, count());
	SET(owner->threads, count());
}

static void make_owners(struct capture *capture)
{
	FILL(owner, &capture->owners, some())
		make_owner(capture, owner);
	make_tree(capture, &capture->retained, 1 + roll(&dice, MAX_ELEMENTS));
	FILL(loaders, &capture->dead_loaders, roll(&dice, 3)) {
		SET_TEXT(loaders->name, text(0));
		SET(loaders->count, count());
		SET(loaders->copies, count());
		SET(loaders->retained_bytes, count());
		SET_TEXT(loaders->kept_by, text_or_null());
		make_texts(&loaders->path, some());
	}
}

static void make_loaders(struct capture *capture)
{
	FILL(group, &capture->loaders, some()) {
		SET_TEXT(group->name, text(0));
		SET(group->loaders, count());
		SET(group->defined, count());
		SET(group->metaspace, figure());
		SET(group->metaspace_used, figure());
		SET(group->retained_bytes, figure());
		make_shares(capture, &group->classes);
		FILL(class, &group->repeated, some()) {
			SET_TEXT(class->name, text(0));
			SET(class->copies, count());
		}
	}
}

static void make_groups(const struct capture *capture, capture_groups *groups)
{
	FILL(group, groups, some()) {
		SET_TEXT(group->name, text(0));
		SET(group->instances, count());
		SET(group->bytes, count());
		make_shares(capture, &group->classes);
	}
}

static void make_capture(struct capture *capture)
{
	dice = dice_from_seed(seed);
	SET(capture->time_ns, moment());
	make_jvm(&capture->jvm);
	make_quality(&capture->quality);
	SET(capture->heap.used, figure());
	SET(capture->heap.capacity, figure());
	SET(capture->heap.max_capacity, figure());
	SET(capture->heap.filler_bytes, figure());
	SET(capture->heap.unreached_bytes,
	    capture_has_scope(capture, "reachable") ? figure() : UNKNOWN);
	make_memory(&capture->memory);
	SET_TEXT(capture->focus.pattern, text_or_null());
	SET(capture->focus.excluded_instances, capture->focus.pattern ? count() : 0);
	SET(capture->focus.excluded_bytes, capture->focus.pattern ? count() : 0);
	SET(capture->focus.is_of_field, capture->focus.pattern && roll(&dice, 2));
	make_classes(capture);
	make_generations(capture);
	make_regions(capture);
	make_tree(capture, &capture->paths, some());
	if (roll(&dice, 2))
		make_owners(capture);
	make_loaders(capture);
	make_groups(capture, &capture->ages);
	make_groups(capture, &capture->lock_states);
	if (capture->lock_states.len)
		make_shares(capture, &capture->hashed);
	assert_true(dice_left(&dice));
}

TEST(saving_and_loading_changes_nothing)
{
	for (seed = 0; seed < CAPTURES; seed++) {
		autocapture struct capture made = { 0 }, loaded = { 0 };
		autoinput struct input input = { 0 };
		FILE *file = tmpfile();
		autofree char *path = xasprintf("/proc/self/fd/%d", fileno(file));
		struct error err;

		checking = false;
		make_capture(&made);
		capture_write_json(&made, file);
		assert_int_equal(fflush(file), 0);
		if (input_open(path, &input, &err) < 0 || load_capture(&input, &loaded, &err) < 0)
			fail_msg("seed %u: %s", seed, err.message);
		fclose(file);
		checking = true;
		make_capture(&loaded);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(saving_and_loading_changes_nothing) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
