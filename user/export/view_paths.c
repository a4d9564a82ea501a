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

/* Settles the tree, with a row for whatever the classes have and the paths lack. */
static void settle_paths(const struct capture *capture, struct row *root)
{
	struct row rest = { 0 };

	vec_for_each(class, &capture->classes) {
		rest.instances += class->instances;
		rest.bytes += class->bytes;
	}
	vec_for_each(path, &capture->paths) {
		rest.instances -= MIN(rest.instances, path->instances);
		rest.bytes -= MIN(rest.bytes, path->bytes);
	}
	if (rest.bytes) {
		rest.name = xstrdup("(unknown)");
		vec_push(&root->children, rest);
	}
	view_name_pools(root, 2);
	row_settle(root);
}

void view_build_paths(const struct capture *capture, struct row *root)
{
	autofree struct row *rows = xcalloc(capture->paths.len, sizeof(*rows));

	/* Backwards, so that a row has all its children when it moves into its parent. */
	for (size_t i = capture->paths.len; i--;) {
		const struct capture_path *path = &capture->paths.items[i];
		struct row *parent = path->parent == NO_INDEX ? root : &rows[path->parent];

		if (!path->bytes && !rows[i].children.len)
			continue;
		rows[i].name = text_printable(*path->frame ? path->frame : "(unnamed)");
		rows[i].is_class = path->class != NO_INDEX && !rows[i].children.len;
		rows[i].instances = path->instances;
		rows[i].bytes = path->bytes;
		vec_push(&parent->children, rows[i]);
	}
	settle_paths(capture, root);
}

void view_holders(const struct capture *capture, struct row *root)
{
	autofree size_t *holder_of = xcalloc(capture->paths.len, sizeof(*holder_of));

	for (size_t i = 0; i < capture->paths.len; i++) {
		const struct capture_path *path = &capture->paths.items[i];

		holder_of[i] =
			path->parent == NO_INDEX ? root->children.len : holder_of[path->parent];
		if (path->parent == NO_INDEX)
			row_add(root, text_printable(path->frame));
		if (path->bytes)
			row_add_class(&root->children.items[holder_of[i]],
				      text_printable(path->frame), path->instances, path->bytes);
	}
	settle_paths(capture, root);
}
