/*
 * The trees of a page's flame graphs, a line each: "tree", the view's name, whether it is of a
 * diff, and then numbers. Frame 0 is the root, and is not written. Each other frame has its parent,
 * its name, its kind (0 for a step, 1 for a class, 2 for a step inside a collection), and its own
 * instances and bytes; in a diff, then those that it had before. A name is an index into the line
 * "names". page/tree.js reads them.
 */
#pragma once

#include <stdio.h>

#include "export/flame.h"

struct html_trees {
	FILE *data;
	bool is_diff;
	struct frames frames;
	struct row kept; /* its children own the names that `frames` borrows */
};

/* Takes the rows. */
void html_put_rows(struct html_trees *trees, const char *view, struct row *root);

/* Rows would lose which owner a frame belongs to. The lines "owned" and "holders" tell that. */
void html_put_retained(struct html_trees *trees, const path_tree *retained);

/* Writes the names, and frees the rest. */
void html_trees_end(struct html_trees *trees);
