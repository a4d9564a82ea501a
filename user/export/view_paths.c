/* The views of retention paths. */
#include "base/text.h"
#include "base/text_map.h"
#include "export/view_builders.h"
#include "model/names.h"

void view_name_pools(struct row *root, uint64_t least)
{
	autotextmap struct text_map sizes = { 0 };

	vec_for_each(row, &root->children) {
		autofree char *pool = thread_pool_name(row->name);

		if (pool)
			++*text_map_at(&sizes, pool);
	}
	vec_for_each(row, &root->children) {
		autofree char *pool = thread_pool_name(row->name);

		if (pool && *text_map_at(&sizes, pool) >= least) {
			free(row->name);
			row->name = xstrdup(pool);
		}
	}
}

/* Adds a row for whatever the classes have and the tree lacks. */
static void add_unknown(const struct capture *capture, const path_tree *tree, struct row *root)
{
	struct class_share rest = capture_total(capture);

	vec_for_each(node, tree) {
		rest.instances -= MIN(rest.instances, node->instances);
		rest.bytes -= MIN(rest.bytes, node->bytes);
	}
	if (rest.bytes)
		vec_push(&root->children, (struct row){ .name = xstrdup("(unknown)"),
							.instances = rest.instances,
							.bytes = rest.bytes });
}

static void settle_paths(const struct capture *capture, struct row *root)
{
	add_unknown(capture, &capture->paths, root);
	view_name_pools(root, 2);
	row_settle(root);
}

static char *frame_name(const struct capture_path *node)
{
	return text_printable(*node->frame ? node->frame : "(unnamed)");
}

static void add_tree(const path_tree *tree, struct row *root)
{
	autofree struct row *rows = xcalloc(tree->len, sizeof(*rows));

	/* Backwards, so that a row has all its children when it moves into its parent. */
	for (size_t i = tree->len; i--;) {
		const struct capture_path *node = &tree->items[i];
		struct row *parent = node->parent == NO_INDEX ? root : &rows[node->parent];

		if (!node->bytes && !rows[i].children.len)
			continue;
		rows[i].name = frame_name(node);
		rows[i].is_class = node->class != NO_INDEX && !rows[i].children.len;
		rows[i].instances = node->instances;
		rows[i].bytes = node->bytes;
		vec_push(&parent->children, rows[i]);
	}
}

void view_build_paths(const struct capture *capture, struct row *root)
{
	add_tree(&capture->paths, root);
	settle_paths(capture, root);
}

void view_build_retained(const struct capture *capture, struct row *root)
{
	add_tree(&capture->retained, root);
	add_unknown(capture, &capture->retained, root);
	row_settle(root);
}

/* The nearest frame above a node that names a field, or else its root. */
static const struct capture_path *holder_of(const path_tree *tree, const struct capture_path *node)
{
	while (node->parent != NO_INDEX) {
		node = &tree->items[node->parent];
		if (!strstr(node->frame, "[]"))
			break;
	}
	return node;
}

void view_build_holders(const struct capture *capture, struct row *root)
{
	vec_for_each(node, &capture->paths) {
		struct row *class;

		if (!node->bytes)
			continue;
		class = row_add(
			root, node->class == NO_INDEX ?
				      frame_name(node) :
				      class_display_name(capture->classes.items[node->class].name));
		vec_push(&class->children,
			 (struct row){ .name = frame_name(holder_of(&capture->paths, node)),
				       .instances = node->instances,
				       .bytes = node->bytes });
	}
	add_unknown(capture, &capture->paths, root);
	row_settle(root);
}

void view_roots(const struct capture *capture, struct row *root)
{
	autofree size_t *root_of = xcalloc(capture->paths.len, sizeof(*root_of));

	for (size_t i = 0; i < capture->paths.len; i++) {
		const struct capture_path *path = &capture->paths.items[i];

		root_of[i] = path->parent == NO_INDEX ? root->children.len : root_of[path->parent];
		if (path->parent == NO_INDEX)
			row_add(root, text_printable(path->frame));
		if (path->bytes)
			row_add_class(&root->children.items[root_of[i]],
				      text_printable(path->frame), path->instances, path->bytes);
	}
	settle_paths(capture, root);
}
