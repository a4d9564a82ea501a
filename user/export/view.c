#include "export/view.h"

#include "base/text.h"
#include "export/outside.h"
#include "export/view_builders.h"

char *region_kind_name(const struct capture *capture, const struct capture_region *region)
{
	const char *generation = region_generation(capture, region);
	bool qualify =
		generation && capture->generations.len > 1 && strcmp(generation, region->kind) != 0;
	autofree char *raw =
		xasprintf("%s%s%s", qualify ? generation : "", qualify ? " " : "", region->kind);

	return text_printable(raw);
}

const struct view views[] = {
	{ "class", "Class", VIEW_CLASS, .build = view_build_classes },
	{ "package", "Package", VIEW_PACKAGE, .build = view_build_packages,
	  .build_flame = view_build_nested_packages },
	{ "generation", "Generation", VIEW_GENERATION, .build = view_build_generations },
	{ "region", "Region", VIEW_REGION, .needs_ranges = true },
	{ "age", "Age", VIEW_AGE, .needs_marks = true, .build = view_build_ages },
	{ "lock-state", "Lock state", VIEW_LOCK_STATE, .needs_marks = true,
	  .build = view_build_lock_states },
	{ "owner", "Owner", VIEW_OWNER, .needs_paths = true, .build = view_build_retained },
	{ "holder", "Class, and what holds it", VIEW_HOLDER, .needs_paths = true,
	  .build = view_build_holders },
	{ "path", "Path", VIEW_PATH, .needs_paths = true, .build = view_build_paths },
	{ "direct", "Path", VIEW_DIRECT, .needs_paths = true, .is_outside_heap = true,
	  .build = outside_build_direct },
	{ "mapped", "Path", VIEW_MAPPED, .needs_paths = true, .is_outside_heap = true,
	  .build = outside_build_mapped },
	{ "loader", "Heap of", VIEW_LOADER, .build = view_build_loaders },
	{ "thread", "Thread", VIEW_THREAD, .needs_paths = true, .build = view_build_threads },
	{ "waste", "Waste", VIEW_WASTE, .needs_paths = true, .build = view_build_waste },
	{ "site", "Site", VIEW_SITE, .needs_allocations = true, .build = view_build_sites },
	{ "stack", "Stack", VIEW_STACK, .needs_allocations = true, .build = view_build_stacks },
	{ 0 },
};

const struct view *view_named(const char *name)
{
	for (const struct view *view = views; view->name; view++)
		if (!strcmp(view->name, name))
			return view;
	return NULL;
}

bool view_has_data(const struct view *view, const struct capture *capture)
{
	/* A focus that matches nothing leaves every view empty, but not wrong. */
	if (!capture->classes.len && capture->quality.scope && view->id <= VIEW_PATH &&
	    !capture_is_of_allocations(capture))
		return true;
	switch (view->id) {
	case VIEW_GENERATION:
		return capture->generations.len;
	case VIEW_REGION:
		return capture->regions.len;
	case VIEW_AGE:
	case VIEW_LOCK_STATE:
		/* Where a collector keeps no ages, a note says so. */
		return capture->ages.len || capture->lock_states.len;
	case VIEW_OWNER:
		return capture->retained.len;
	case VIEW_HOLDER:
	case VIEW_PATH:
		return capture->paths.len;
	case VIEW_DIRECT:
	case VIEW_MAPPED:
		return capture->memory.present &&
		       capture->memory.unreached_buffers[view_buffer_kind(view)] != UNKNOWN;
	case VIEW_WASTE:
		return capture->waste.is_present;
	case VIEW_LOADER:
		return capture->loaders.len;
	case VIEW_THREAD:
		return capture->threads.len || capture_is_of_allocations(capture);
	default:
		return !view->needs_allocations || capture->allocations.is_present;
	}
}

bool view_shows_allocations(const struct view *view, const struct capture *capture)
{
	return capture_is_of_allocations(capture) ||
	       (capture->allocations.is_present &&
		(view->needs_allocations || view->id == VIEW_OWNER));
}

/* A group may have other threads on each side, or only one. */
/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void group_threads_of_sides(struct row *row)
{
	view_group_threads(row);
	row_merge_children(row);
	vec_for_each(child, &row->children) {
		child->threads = 0;
		if (child->children.len)
			group_threads_of_sides(child);
	}
}

void view_compare(void (*build)(const struct capture *capture, struct row *root),
		  const struct diff *diff, struct row *root)
{
	struct row before = { 0 };

	if (build == view_build_retained) {
		view_build_owner_sides(diff, &before, root);
	} else {
		build(diff->before.capture, &before);
		build(diff->after.capture, root);
	}
	row_join_sides(root, &before);
	group_threads_of_sides(root);
	row_settle_sides(root);
}

void view_flame(const struct view *view, const struct capture *capture, struct row *root)
{
	if (view->id == VIEW_OWNER && capture->allocations.is_present)
		view_build_origins(capture, root);
	else
		(view->build_flame ?: view->build)(capture, root);
}
