#include "export/row.h"

#include <math.h>

#include "model/names.h"

/* A file may give any interval, and sums of margins must not overflow. */
#define WIDEST_MARGIN (1ULL << 62)

struct row row_own(const struct row *row)
{
	struct row own = { .instances = row->instances,
			   .bytes = row->bytes,
			   .before_instances = row->before_instances,
			   .before_bytes = row->before_bytes };

	vec_for_each(child, &row->children) {
		own.instances -= child->instances;
		own.bytes -= child->bytes;
		own.before_instances -= child->before_instances;
		own.before_bytes -= child->before_bytes;
	}
	return own;
}

static uint64_t join_margins(uint64_t one, uint64_t other)
{
	return (uint64_t)MIN(ceil(hypot((double)one, (double)other)), WIDEST_MARGIN);
}

struct margin row_growth_margin(const struct row *row, const struct diff *diff)
{
	struct margin before = row->before_margin, after = row->margin;

	if (!row->before_bytes)
		before.above = diff->before.capture->quality.sample_unseen_bytes;
	if (!row->bytes)
		after.above = diff->after.capture->quality.sample_unseen_bytes;
	return (struct margin){ join_margins(after.below, before.above),
				join_margins(after.above, before.below) };
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
void row_free(struct row *row)
{
	vec_for_each(child, &row->children)
		row_free(child);
	vec_free(&row->children);
	free(row->name);
}

struct row *row_add(struct row *parent, char *name)
{
	vec_push(&parent->children, (struct row){ .name = name });
	return vec_last(&parent->children);
}

void row_add_class(struct row *parent, char *name, uint64_t instances, uint64_t bytes)
{
	*row_add(parent, NULL) = (struct row){
		.name = name, .is_class = true, .instances = instances, .bytes = bytes
	};
}

static int by_name(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->is_class, b->is_class);
}

static int largest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: by_name(a, b);
}

void margin_widen(struct margin *margin, struct margin by)
{
	margin->below += by.below;
	margin->above = MIN(margin->above + by.above, WIDEST_MARGIN);
}

static void absorb(struct row *row, struct row *twin)
{
	row->instances += twin->instances;
	row->bytes += twin->bytes;
	row->threads += twin->threads;
	row->before_instances += twin->before_instances;
	row->before_bytes += twin->before_bytes;
	margin_widen(&row->margin, twin->margin);
	margin_widen(&row->before_margin, twin->before_margin);
	vec_for_each(child, &twin->children)
		vec_push(&row->children, *child);
	twin->children.len = 0;
	row_free(twin);
}

void row_merge_children(struct row *row)
{
	size_t kept = 0;

	vec_sort(&row->children, by_name);
	vec_for_each(child, &row->children) {
		if (kept && !by_name(&row->children.items[kept - 1], child))
			absorb(&row->children.items[kept - 1], child);
		else
			row->children.items[kept++] = *child;
	}
	row->children.len = kept;
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
void row_settle_in_order(struct row *row)
{
	vec_for_each(child, &row->children) {
		row_settle(child);
		row->instances += child->instances;
		row->bytes += child->bytes;
	}
	row->weight = row->bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
void row_settle(struct row *row)
{
	row_merge_children(row);
	row_settle_in_order(row);
	vec_sort(&row->children, largest_first);
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void prepare_side(struct row *row, bool is_before)
{
	if (row->name)
		name_drop_serials(row->name);
	if (is_before) {
		row->before_instances = row->instances;
		row->before_bytes = row->bytes;
		row->before_margin = row->margin;
		row->instances = row->bytes = 0;
		row->margin = (struct margin){ 0 };
	}
	vec_for_each(child, &row->children)
		prepare_side(child, is_before);
}

void row_join_sides(struct row *after, struct row *before)
{
	prepare_side(before, true);
	prepare_side(after, false);
	absorb(after, before);
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
void row_settle_sides(struct row *row)
{
	struct row own = row_own(row);

	row->weight = llabs(row_growth(&own));
	row_merge_children(row);
	vec_for_each(child, &row->children) {
		row_settle_sides(child);
		row->weight += child->weight;
	}
	vec_sort(&row->children, largest_first);
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void skip_below(struct row *row, bool (*skips)(const char *name))
{
	struct row kept = { 0 };

	vec_for_each(child, &row->children) {
		struct row own = row_own(child);

		skip_below(child, skips);
		if (!child->children.len || own.bytes || own.before_bytes || !skips(child->name)) {
			vec_push(&kept.children, *child);
			continue;
		}
		vec_for_each(grandchild, &child->children)
			vec_push(&kept.children, *grandchild);
		child->children.len = 0;
		row_free(child);
	}
	vec_free(&row->children);
	row->children = kept.children;
}

void row_skip_steps(struct row *root, bool (*skips)(const char *name))
{
	vec_for_each(child, &root->children)
		skip_below(child, skips);
	row_settle_sides(root);
}
