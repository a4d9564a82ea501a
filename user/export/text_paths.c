/* The heaviest part of the tree of retention paths. */
#include "base/text.h"
#include "export/steps.h"
#include "export/text.h"
#include "model/names.h"

/* A step joins the line above it if it keeps this much of that line's first step. */
#define CHAIN_PERCENT 95
#define INDENT 2

/* A run of steps, each the largest child of the one before. Its figures are those of the last. */
struct chain {
	const struct row *first, *last;
	size_t depth, order;
};

typedef VEC(struct chain) chains;

static int heaviest_first(const void *left, const void *right)
{
	const struct chain *a = left, *b = right;

	return COMPARE(b->last->weight, a->last->weight) ?: COMPARE(a->order, b->order);
}

static int in_order(const void *left, const void *right)
{
	return COMPARE(((const struct chain *)left)->order, ((const struct chain *)right)->order);
}

static const struct row *chain_end(const struct row *first)
{
	const struct row *last = first;

	while (last->children.len &&
	       (double)last->children.items->weight * 100 >= (double)first->weight * CHAIN_PERCENT)
		last = last->children.items;
	return last;
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void list_chains(const struct row *parent, size_t depth, bool join, chains *all)
{
	autovec chains children = { 0 };

	vec_for_each(child, &parent->children)
		if (child->weight)
			vec_push(&children,
				 (struct chain){ child, join && depth ? chain_end(child) : child,
						 depth, children.len });
	vec_sort(&children, heaviest_first);
	vec_for_each(chain, &children) {
		chain->order = all->len;
		vec_push(all, *chain);
		list_chains(chain->last, depth + 1, join, all);
	}
}

char *text_row_name(const struct report *report, const struct row *row, size_t columns)
{
	autofree char *count =
		row->threads > 1 ? xasprintf(BREAK "(%s threads)", show_count(row->threads).text) :
				   xstrdup("");
	autofree char *name =
		report->columns && report->top != TOP_ALL && text_columns(row->name) > columns ?
			frame_short_name(row->name) :
			xstrdup(row->name);

	return xasprintf("%s%s", name, count);
}

static char *chain_text(const struct report *report, const struct chain *chain, size_t columns)
{
	size_t indent = INDENT * chain->depth, room = columns - MIN(columns, indent);
	autovec text_list frames = { 0 }; /* borrowed */
	autofree char *text = NULL, *class = NULL;

	if (chain->first == chain->last) {
		text = text_row_name(report, chain->last, room);
		return xasprintf("%*s%s", (int)indent, "", text);
	}
	for (const struct row *step = chain->first; step != chain->last;
	     step = step->children.items)
		vec_push(&frames, step->name);
	vec_push(&frames, chain->last->name);
	text = steps_text(&frames, room, SIZE_MAX);
	if (text_columns(text) <= room)
		return xasprintf("%*s%s", (int)indent, "", text);
	/* The field that holds a class says more than the class, so it counts as the end. */
	if (chain->last->is_class)
		class = frame_short_name(frames.items[--frames.len]);
	free(text);
	text = steps_text(&frames, 0, room);
	return xasprintf("%*s%s%s%s", (int)indent, "", text, class ? BREAK "> " : "", class ?: "");
}

void text_list_paths(const struct report *report, const struct row *root, size_t lines,
		     size_t columns, path_lines *out)
{
	autovec chains all = { 0 };

	list_chains(root, 0, lines != TOP_ALL, &all);
	/* No line outweighs its parent or comes before it, so the heaviest form a tree. */
	vec_sort(&all, heaviest_first);
	all.len = MIN(all.len, lines);
	vec_sort(&all, in_order);
	vec_for_each(chain, &all)
		vec_push(out,
			 (struct path_line){ chain_text(report, chain, columns), chain->last });
}

void text_simplify_paths(const struct report *report, struct row *root)
{
	if (report->top != TOP_ALL)
		row_skip_steps(root, step_is_internal);
}
