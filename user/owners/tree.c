#include "owners/tree.h"

#define MAX_BRANCHES (1U << BRANCH_BITS)
/* The last are kept for ellipses. */
#define MAX_NAMED_BRANCHES (MAX_BRANCHES - MAX_BRANCHES / 16)
/* Pruning adds an ellipsis and a class. */
#define MAX_DEPTH (MAX_TREE_DEPTH - 2)

void tree_init(struct tree *tree, struct steps *steps)
{
	*tree = (struct tree){ steps, .ellipsis = steps_add(steps, STEP_ELLIPSIS, NO_INDEX,
							    FRAME_ELLIPSIS) };
	vec_push(&tree->branches, (struct branch){ 0 });
}

void tree_free(struct tree *tree)
{
	vec_free(&tree->branches);
	map_free(&tree->children);
}

/*
 * A named step appears once in a path. Between two of those an internal may appear twice, so that a
 * map of maps is shown as that. The field of a generic container holds unrelated things, so it
 * repeats itself only after the same step. Nothing goes back out of a dead loader, or of what is
 * held softly.
 */
static uint32_t repeated(const struct tree *tree, uint32_t parent, uint32_t step)
{
	const struct branch *branches = tree->branches.items;
	bool is_internal = tree->steps->all.items[step].kind == STEP_INTERNAL;
	bool is_untyped = tree->steps->all.items[step].is_untyped;
	uint32_t nearest = 0;

	for (uint32_t at = parent; at; at = branches[at].parent) {
		enum step_kind kind = tree_step(tree, at)->kind;

		if (branches[at].step == step &&
		    (!is_untyped || at == parent ||
		     branches[branches[at].parent].step == branches[parent].step)) {
			if (nearest || !is_internal)
				return nearest ?: at;
			nearest = at;
		}
		if ((is_internal && kind != STEP_INTERNAL) || kind == STEP_SOFT ||
		    kind == STEP_DEAD_LOADER)
			break;
	}
	return 0;
}

static uint64_t *child_entry(struct tree *tree, uint32_t parent, uint32_t step)
{
	return map_at(&tree->children, (uint64_t)parent << 32 | step);
}

static uint32_t add(struct tree *tree, uint32_t parent, uint32_t step, uint64_t *entry)
{
	const struct branch above = tree->branches.items[parent];
	const struct step *taken = &tree->steps->all.items[step];

	if (!*entry && tree->branches.len < MAX_BRANCHES) {
		*entry = tree->branches.len;
		vec_push(&tree->branches,
			 (struct branch){ hash_mix(above.hash, taken->hash), parent, step,
					  above.depth + 1,
					  above.is_soft || taken->kind == STEP_SOFT });
	}
	return *entry ?: parent;
}

static uint32_t add_ellipsis(struct tree *tree, uint32_t parent)
{
	if (tree->branches.items[parent].step == tree->ellipsis)
		return parent;
	return add(tree, parent, tree->ellipsis, child_entry(tree, parent, tree->ellipsis));
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t step)
{
	uint64_t *entry;

	/* A path that is too long loses its middle, since its end tells most. */
	if (tree->branches.items[parent].depth >= MAX_DEPTH) {
		while (tree->branches.items[parent].depth > MAX_DEPTH / 2)
			parent = tree->branches.items[parent].parent;
		parent = add_ellipsis(tree, parent);
	}
	if (tree->branches.len >= MAX_NAMED_BRANCHES &&
	    !map_find(&tree->children, (uint64_t)parent << 32 | step)) {
		tree->is_crowded = true;
		return repeated(tree, parent, step) ?: add_ellipsis(tree, parent);
	}
	entry = child_entry(tree, parent, step);
	if (!*entry)
		*entry = repeated(tree, parent, step);
	return add(tree, parent, step, entry);
}

uint32_t tree_move_below(struct tree *tree, uint32_t branch, uint32_t root_step)
{
	uint32_t steps[MAX_TREE_DEPTH], count = 0;

	for (; branch; branch = tree->branches.items[branch].parent)
		steps[count++] = tree->branches.items[branch].step;
	for (branch = tree_child(tree, 0, root_step); count;)
		branch = tree_child(tree, branch, steps[--count]);
	return branch;
}

void tree_readable_path(const struct tree *tree, uint32_t branch, text_list *path)
{
	const char *texts[MAX_TREE_DEPTH];
	bool has_start = false, has_soft = false;
	size_t count = 0;

	for (; branch; branch = tree->branches.items[branch].parent) {
		const struct step *step = tree_step(tree, branch);

		/*
		 * The tree has that frame at its root, and a reader looks for it at the reference.
		 */
		if (step->is_soft_reference || step->kind == STEP_SOFT) {
			if (!has_soft)
				texts[count++] = FRAME_SOFT;
			has_soft = true;
		} else if (!has_start && (step->kind != STEP_INTERNAL || step->explains)) {
			texts[count++] = step->text;
		}
		has_start |= step->kind == STEP_STATIC;
	}
	while (count)
		vec_push(path, xstrdup(texts[--count]));
}
