#include "model/owner_detail.h"

#include <stdio.h>

#include "base/text.h"
#include "base/text_map.h"
#include "model/names.h"

#define MADE_AT_FRAMES 4

void detail_set(char *field, size_t size, const char *raw)
{
	autofree char *text = text_printable(raw ?: ""), *brief = text_shorten(text, size - 1);

	/* A character takes up to four bytes, and some take no column. */
	if (strlen(brief) >= size) {
		free(brief);
		brief = text_shorten(text, (size - 1) / 4);
	}
	snprintf(field, size, "%s", strlen(brief) < size ? brief : FRAME_ELLIPSIS);
}

static void set_path(const struct capture_owner *owner, struct owner_detail *detail)
{
	autotexts text_list steps = { 0 };
	autofree char *path = NULL;

	vec_for_each(frame, &owner->path)
		vec_push(&steps, frame_short_name(*frame));
	path = text_list_join(&steps, " > ");
	DETAIL_SET(detail->path, strcmp(path, owner->name) ? path : NULL);
}

/* The stack that made most of it, from the application's innermost frame on. */
static void set_made_at(const struct allocations *allocations, const struct capture_owner *owner,
			struct owner_detail *detail)
{
	const struct owner_origin *most = owner->origins.items;
	const struct allocation_stack *stack;
	autotexts text_list frames = { 0 };
	autofree char *text = NULL;
	size_t first;

	if (!owner->origins.len)
		return;
	vec_for_each(origin, &owner->origins)
		most = origin->made.bytes > most->made.bytes ? origin : most;
	stack = &allocations->stacks.items[most->stack];
	first = allocations_own_frame(allocations, stack, 0);
	for (size_t i = first < stack->frames.len ? first : 0;
	     i < stack->frames.len && frames.len < MADE_AT_FRAMES; i++)
		vec_push(&frames, thread_frame_short_text(
					  &allocations->frames.items[stack->frames.items[i]]));
	text = text_list_join(&frames, " < ");
	DETAIL_SET(detail->made_at, text);
}

static bool is_loader(const struct capture *capture, const char *class_name)
{
	vec_for_each(group, &capture->loaders)
		if (!strcmp(group->name, class_name))
			return true;
	return false;
}

static void set_classes(const struct capture *capture, const uint32_t *owner_of, uint32_t owner,
			struct owner_detail *detail)
{
	autofree struct class_share *by_class =
		xcalloc(capture->classes.len + 1, sizeof(*by_class));
	autovec class_shares shares = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < capture->retained.len; i++) {
		const struct capture_path *node = &capture->retained.items[i];

		if (owner_of[i] == owner && node->class != NO_INDEX)
			by_class[node->class].bytes += node->bytes;
	}
	for (uint32_t i = 0; i < capture->classes.len; i++)
		if (by_class[i].bytes)
			vec_push(&shares, (struct class_share){ i, .bytes = by_class[i].bytes });
	vec_sort(&shares, class_share_largest_first);
	vec_for_each(share, &shares) {
		const char *name = capture->classes.items[share->class].name;
		bool names_loader = !*detail->loader && is_loader(capture, name);
		autofree char *shown = names_loader || count < OWNER_DETAIL_CLASSES ?
					       class_display_name(name) :
					       NULL;

		if (names_loader)
			DETAIL_SET(detail->loader, shown);
		if (count == OWNER_DETAIL_CLASSES)
			continue;
		DETAIL_SET(detail->classes[count].name, shown);
		detail->classes[count++].bytes = share->bytes;
	}
}

void owner_details_of(const struct capture *capture, struct owner_detail *details, size_t count)
{
	autofree uint32_t *owner_of = path_tree_owners(&capture->retained);

	for (uint32_t i = 0; i < count; i++) {
		const struct capture_owner *owner = &capture->owners.items[i];

		DETAIL_SET(details[i].entry_class, owner->entry_class);
		details[i].heap_bytes = owner->retained_bytes;
		set_path(owner, &details[i]);
		set_made_at(&capture->allocations, owner, &details[i]);
		set_classes(capture, owner_of, i, &details[i]);
	}
}
