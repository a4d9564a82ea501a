/* A tree of steps that grows as the graph is walked. Branch 0 is above the roots. */
#pragma once

#include "owners/steps.h"

#define BRANCH_BITS 19

struct branch {
	uint64_t hash; /* of its steps, to order branches whatever their indexes */
	uint32_t parent, step; /* the parent is an earlier branch */
	uint8_t depth;
	bool is_soft;
};

/* For one thread at a time. */
struct tree {
	struct steps *steps;
	VEC(struct branch) branches;
	struct map children;
	uint32_t ellipsis; /* a step */
	bool is_crowded; /* some steps had no room */
};

void tree_init(struct tree *tree, struct steps *steps);
void tree_free(struct tree *tree);

/*
 * The branch beyond a step. Where the way would repeat itself, that is an earlier one, which is no
 * deeper than `parent`.
 */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t step);

/* The same steps, below a root of that step. */
uint32_t tree_move_below(struct tree *tree, uint32_t branch, uint32_t root_step);

static inline const struct step *tree_step(const struct tree *tree, uint32_t branch)
{
	return &tree->steps->all.items[tree->branches.items[branch].step];
}

/*
 * Adds the steps of a path that tell a reader something: those from its last static field on, and
 * of the internals only those that explain a leak.
 */
void tree_readable_path(const struct tree *tree, uint32_t branch, text_list *path);
