/* A tree of named rows with their figures, of one capture or of the two sides of a diff. */
#pragma once

#include "model/diff.h"

/* How far the 95% interval of an estimate reaches either way. */
struct margin {
	uint64_t below, above;
};

struct row {
	char *name; /* printable text; NULL at the root */
	bool is_class;
	uint64_t instances, bytes; /* with those of the children */
	uint64_t before_instances, before_bytes; /* the same in the earlier capture of a diff */
	struct margin margin, before_margin; /* of the bytes, in the class view of a sample */
	uint64_t threads; /* how many it stands for, if it is a root of paths that names threads */
	uint64_t weight; /* its bytes; in a diff, how many came or went under it */
	VEC(struct row) children; /* no two of one name; heaviest first unless they have an order */
};

/* Only figures: what is left without the children's. */
struct row row_own(const struct row *row);

static inline int64_t row_growth(const struct row *row)
{
	return (int64_t)(row->bytes - row->before_bytes);
}

/* The margin of a class's growth. One that a sample did not meet may still have been there. */
struct margin row_growth_margin(const struct row *row, const struct diff *diff);

void row_free(struct row *row);

#define autorow __attribute__((cleanup(row_free)))

/* These two take the name. The result lasts until the parent gets another child. */
struct row *row_add(struct row *parent, char *name);
void row_add_class(struct row *parent, char *name, uint64_t instances, uint64_t bytes);

void margin_widen(struct margin *margin, struct margin by);

/* Makes one row of the children that have one name. */
void row_merge_children(struct row *row);

/* Turns rows that hold only their own figures into the tree that struct row describes. */
void row_settle(struct row *row);

/* The same, but the row's own children stay in the order in which they are. */
void row_settle_in_order(struct row *row);

/* Adds the tree of an earlier capture to a later one's, and frees it. Both are settled. */
void row_join_sides(struct row *after, struct row *before);

/* Afterwards: merges the rows that have one name, and puts the largest changes first. */
void row_settle_sides(struct row *row);

/* Below the children of a settled root, puts the children of each row that `skips` in its place. */
void row_skip_steps(struct row *root, bool (*skips)(const char *name));
