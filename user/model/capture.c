#include "model/capture.h"

#include "base/text_map.h"

#include "base/units.h"

const char *const capture_source_keys[NR_CAPTURE_SOURCES] = { NULL, "hprof", "core" };
const char *const capture_source_names[NR_CAPTURE_SOURCES] = { NULL, "heap dump", "core" };

int class_share_largest_first(const void *left, const void *right)
{
	const struct class_share *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: COMPARE(a->class, b->class);
}

struct class_share class_shares_sum(const class_shares *shares)
{
	struct class_share sum = { NO_INDEX };

	vec_for_each(share, shares) {
		sum.instances += share->instances;
		sum.bytes += share->bytes;
	}
	return sum;
}

struct class_share capture_total(const struct capture *capture)
{
	struct class_share sum = { NO_INDEX };

	vec_for_each(class, &capture->classes) {
		sum.instances += class->instances;
		sum.bytes += class->bytes;
	}
	return sum;
}

void capture_note(struct capture *capture, enum note_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(&capture->quality.notes, (struct note){ code, xvasprintf(format, arguments) });
	va_end(arguments);
	capture->quality.approximate |= note_casts_doubt(code);
	capture->quality.complete &= !note_tells_of_gap(code);
}

const struct note *capture_why_incomplete(const struct capture *capture)
{
	vec_for_each(note, &capture->quality.notes)
		if (note_tells_of_gap(note->code))
			return note;
	return NULL;
}

void capture_bound_ranges(struct capture *capture)
{
	size_t count = 0;

	vec_for_each(region, &capture->regions)
		count += region->ranges.len;
	if (count <= MAX_SAVED_RANGES)
		return;
	vec_for_each(region, &capture->regions)
		vec_free(&region->ranges);
	capture->has_ranges = false;
	capture_note(capture, NOTE_NO_RANGES,
		     "The regions' %s ranges are left out: a file holds up to %s.",
		     show_count(count).text, show_count(MAX_SAVED_RANGES).text);
}

static int largest_first(const void *left, const void *right)
{
	const struct capture_class *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

void capture_count_allocated_classes(struct capture *capture)
{
	autotextmap struct text_map by_name = { 0 };

	while (capture->classes.len)
		free(capture->classes.items[--capture->classes.len].name);
	vec_for_each(stack, &capture->allocations.stacks) {
		struct sampled_amount shown = allocations_shown(&capture->allocations, stack);
		uint64_t *after = shown.bytes ? text_map_at(&by_name, stack->class_name) : NULL;

		if (!after)
			continue;
		if (!*after) {
			vec_push(&capture->classes,
				 (struct capture_class){ xstrdup(stack->class_name) });
			*after = capture->classes.len;
		}
		capture->classes.items[*after - 1].instances += shown.instances;
		capture->classes.items[*after - 1].bytes += shown.bytes;
	}
	vec_sort(&capture->classes, largest_first);
}

void capture_settle_allocations(struct capture *capture)
{
	free(capture->quality.scope);
	capture->quality.scope = xstrdup(capture->allocations.is_live ? "surviving" : "allocated");
	capture->heap.used = capture->heap.capacity = capture->heap.max_capacity = UNKNOWN;
	capture->heap.filler_bytes = capture->heap.unreached_bytes = UNKNOWN;
	capture_count_allocated_classes(capture);
}

static void free_generation(struct capture_generation *generation)
{
	free(generation->whole.name);
	vec_for_each(space, &generation->spaces)
		free(space->name);
	vec_free(&generation->spaces);
	vec_free(&generation->classes);
}

static void free_groups(capture_groups *groups)
{
	vec_for_each(group, groups) {
		free(group->name);
		vec_free(&group->classes);
	}
	vec_free(groups);
}

static int most_metaspace_first(const void *left, const void *right)
{
	const struct loader_group *a = left, *b = right;

	return COMPARE(b->metaspace, a->metaspace)     ?:
		       COMPARE(b->defined, a->defined) ?:
							 strcmp(a->name, b->name);
}

void loader_groups_sort(loader_groups *groups)
{
	vec_sort(groups, most_metaspace_first);
}

void loader_groups_free(loader_groups *groups)
{
	vec_for_each(group, groups) {
		free(group->name);
		vec_free(&group->classes);
		vec_for_each(class, &group->repeated)
			free(class->name);
		vec_free(&group->repeated);
	}
	vec_free(groups);
}

void capture_free(struct capture *capture)
{
	jvm_info_free(&capture->jvm);
	free(capture->quality.clock);
	free(capture->quality.scope);
	notes_free(&capture->quality.notes);
	vec_for_each(generation, &capture->generations)
		free_generation(generation);
	vec_free(&capture->generations);
	vec_for_each(region, &capture->regions) {
		free(region->kind);
		free(region->state);
		vec_free(&region->ranges);
	}
	vec_free(&capture->regions);
	vec_for_each(class, &capture->classes)
		free(class->name);
	vec_free(&capture->classes);
	free(capture->focus.pattern);
	path_tree_free(&capture->paths);
	path_tree_free(&capture->retained);
	owner_list_free(&capture->owners);
	thread_list_free(&capture->threads);
	dead_loaders_list_free(&capture->dead_loaders);
	unreached_list_free(&capture->unreached);
	unowned_list_free(&capture->unowned_native);
	waste_list_free(&capture->waste);
	loader_groups_free(&capture->loaders);
	free_groups(&capture->ages);
	free_groups(&capture->lock_states);
	vec_free(&capture->hashed);
	allocations_free(&capture->allocations);
}
