/* The heaviest part of the tree of retention paths. */
#include "base/text.h"
#include "export/text.h"
#include "model/names.h"

/* A step joins the line above it if it keeps this much of that line's first step. */
#define CHAIN_PERCENT 95
#define INDENT 2
#define STATIC "static "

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

static bool is_jdk(const char *frame)
{
	return !strncmp(frame, "java.", 5) || !strncmp(frame, "jdk.", 4) ||
	       !strncmp(frame, "sun.", 4);
}

/* Each is tried if the one before is too wide. */
enum detail { WHOLE, NO_PACKAGES, NO_JDK_STEPS };

static char *chain_text(const struct chain *chain, enum detail detail)
{
	char *text = xasprintf("%*s", (int)(INDENT * chain->depth), "");
	bool was_skipped = false, has_own_step = false;

	for (const struct row *step = chain->first;; step = step->children.items) {
		bool needed = step == chain->last && (step->is_class || !has_own_step);
		bool skips = detail == NO_JDK_STEPS && !needed && is_jdk(step->name);
		int prefix = strncmp(step->name, STATIC, strlen(STATIC)) ? 0 : strlen(STATIC);
		const char *name = skips	   ? "..." :
				   detail == WHOLE ? step->name + prefix :
						     frame_without_package(step->name + prefix);
		char *longer;

		if (!skips || !was_skipped) {
			longer = xasprintf("%s%s%.*s%s", text, step == chain->first ? "" : " > ",
					   prefix, step->name, name);
			free(text);
			text = longer;
		}
		was_skipped = skips;
		has_own_step |= !is_jdk(step->name);
		if (step == chain->last)
			return text;
	}
}

void text_list_paths(const struct row *root, size_t lines, size_t columns, path_lines *out)
{
	autovec chains all = { 0 };

	list_chains(root, 0, lines != TOP_ALL, &all);
	/* No line outweighs its parent or comes before it, so the heaviest form a tree. */
	vec_sort(&all, heaviest_first);
	all.len = MIN(all.len, lines);
	vec_sort(&all, in_order);
	vec_for_each(chain, &all) {
		char *text = chain_text(chain, WHOLE);

		for (enum detail less = NO_PACKAGES;
		     less <= NO_JDK_STEPS && chain->depth && lines != TOP_ALL &&
		     text_columns(text) > columns;
		     less++) {
			free(text);
			text = chain_text(chain, less);
		}
		vec_push(out, (struct path_line){ text, chain->last });
	}
}
