/* A view arranges a capture's bytes as a tree of named rows. Formats print trees. */
#pragma once

#include "export/row.h"

enum view_id {
	VIEW_CLASS,
	VIEW_PACKAGE,
	VIEW_GENERATION,
	VIEW_REGION,
	VIEW_AGE,
	VIEW_LOCK_STATE,
	VIEW_OWNER,
	VIEW_HOLDER,
	VIEW_PATH,
	VIEW_DIRECT,
	VIEW_MAPPED,
	VIEW_LOADER,
	VIEW_THREAD,
	VIEW_WASTE,
	VIEW_SITE,
	VIEW_STACK
};

struct view {
	const char *name, *title;
	enum view_id id;
	bool needs_ranges, needs_marks; /* from the census */
	bool needs_paths; /* from a trace */
	bool needs_allocations;
	bool is_outside_heap; /* its bytes are those of buffers, not of objects */
	/* Fills a zeroed root. In the heap, its figures are the sum over the capture's classes. */
	void (*build)(const struct capture *capture, struct row *root);
	/* A deeper tree for flame graphs. May be NULL. */
	void (*build_flame)(const struct capture *capture, struct row *root);
};

/* In the order of their ids, up to one with no name. */
extern const struct view views[];

/* Of a view that is outside the heap. */
static inline enum buffer_kind view_buffer_kind(const struct view *view)
{
	return view->id == VIEW_DIRECT ? BUFFER_DIRECT : BUFFER_MAPPED;
}

/* Whether the capture has what the view shows. */
bool view_has_data(const struct view *view, const struct capture *capture);

/* Whether its bytes are those of the capture's allocation stacks. */
bool view_shows_allocations(const struct view *view, const struct capture *capture);

/* NULL if there is none of that name. */
const struct view *view_named(const char *name);

/* The tree that flame formats draw. */
void view_flame(const struct view *view, const struct capture *capture, struct row *root);

/*
 * One tree of both captures, in which the generated classes and the threads of two runs line up. In
 * the view of owners, its roots are those of model/owner_diff.h and "(no owner)".
 */
void view_compare(void (*build)(const struct capture *capture, struct row *root),
		  const struct diff *diff, struct row *root);

/* The roots of the paths, each with the classes that it holds. */
void view_roots(const struct capture *capture, struct row *root);

/* The classes of objects with an identity hash, which cut across the lock states. */
void view_hashed(const struct capture *capture, struct row *root);

/* Printable: "young eden", but not "old old" or "heap small". The caller frees it. */
char *region_kind_name(const struct capture *capture, const struct capture_region *region);
