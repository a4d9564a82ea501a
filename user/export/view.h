/* A view arranges a capture's bytes as a tree of named rows. Formats print trees. */
#pragma once

#include "model/capture.h"

struct row {
	char *name; /* printable text; NULL at the root */
	bool is_class;
	uint64_t instances, bytes; /* with those of the children */
	VEC(struct row) children; /* no two of one name; largest first unless they have an order */
};

/* What is left without the children's. */
uint64_t row_own_bytes(const struct row *row);

void row_free(struct row *row);

#define autorow __attribute__((cleanup(row_free)))

enum view_id {
	VIEW_CLASS,
	VIEW_PACKAGE,
	VIEW_GENERATION,
	VIEW_REGION,
	VIEW_AGE,
	VIEW_LOCK_STATE,
	VIEW_PATH
};

struct view {
	const char *name, *title;
	enum view_id id;
	bool needs_ranges, needs_marks; /* from the census */
	bool needs_paths; /* from a trace */
	/* Fills a zeroed root, whose figures then equal the sum over the capture's classes. */
	void (*build)(const struct capture *capture, struct row *root);
	/* A deeper tree for flame graphs. May be NULL. */
	void (*build_flame)(const struct capture *capture, struct row *root);
};

/* In the order of their ids, up to one with no name. */
extern const struct view views[];

/* NULL if there is none of that name. */
const struct view *view_named(const char *name);

/* The tree that flame formats draw. */
void view_flame(const struct view *view, const struct capture *capture, struct row *root);

/* The roots of the paths, each with the classes that it holds. */
void view_holders(const struct capture *capture, struct row *root);

/* The classes of objects with an identity hash, which cut across the lock states. */
void view_hashed(const struct capture *capture, struct row *root);
