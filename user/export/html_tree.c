#include "export/html_tree.h"

#include "base/text.h"
#include "export/html_page.h"
#include "model/library.h"

enum frame_kind { KIND_STEP, KIND_CLASS, KIND_INTERNAL };

static void begin_tree(const struct html_trees *trees, const char *view)
{
	fprintf(trees->data, "[\"tree\",\"%s\",%d", view, trees->is_diff);
}

static void put_frame(struct html_trees *trees, size_t parent, const struct row *row)
{
	struct row own = row_own(row);
	enum frame_kind kind = row->is_class ? KIND_CLASS : KIND_STEP;

	if (!row->is_class && frame_is_collection_internal(row->name))
		kind = KIND_INTERNAL;
	fprintf(trees->data, ",%zu,%zu,%d,%" PRIu64 ",%" PRIu64, parent,
		frames_number(&trees->frames, row->name), kind, own.instances, own.bytes);
	if (trees->is_diff)
		fprintf(trees->data, ",%" PRIu64 ",%" PRIu64, own.before_instances,
			own.before_bytes);
}

/* Returns the number of the last frame written. */
/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static size_t put_children(struct html_trees *trees, const struct row *row, size_t number)
{
	size_t last = number;

	vec_for_each(child, &row->children) {
		put_frame(trees, number, child);
		last = put_children(trees, child, last + 1);
	}
	return last;
}

void html_put_rows(struct html_trees *trees, const char *view, struct row *root)
{
	begin_tree(trees, view);
	put_children(trees, root, 0);
	fputs("]\n", trees->data);
	vec_push(&trees->kept.children, *root);
}

void html_put_retained(struct html_trees *trees, const path_tree *retained)
{
	begin_tree(trees, views[VIEW_OWNER].name);
	vec_for_each(node, retained) {
		row_add_class(&trees->kept, text_printable(node->frame), node->instances,
			      node->bytes);
		vec_last(&trees->kept.children)->is_class = node->class != NO_INDEX;
		put_frame(trees, node->parent == NO_INDEX ? 0 : node->parent + 1,
			  vec_last(&trees->kept.children));
	}
	fputs("]\n", trees->data);
	for (size_t i = 0; i < retained->len; i++) {
		const struct capture_path *node = &retained->items[i];

		if (node->owner)
			fprintf(trees->data, "[\"owned\",%zu,%" PRIu32 "]\n", i + 1,
				node->owner - 1);
		if (node->holders.len)
			html_put_line(json_pack("[s o o]", "holders", json_of_figure(i + 1),
						json_of_texts(&node->holders)),
				      trees->data);
	}
}

void html_trees_end(struct html_trees *trees)
{
	fputs("[\"names\"", trees->data);
	vec_for_each(name, &trees->frames.names) {
		fputc(',', trees->data);
		json_put(json_of_text(*name), trees->data);
	}
	fputs("]\n", trees->data);
	frames_free(&trees->frames);
	row_free(&trees->kept);
}
