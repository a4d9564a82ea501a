/* The views of the two trees that `--live` gives. */
#include "base/text.h"
#include "base/text_map.h"
#include "export/view_builders.h"
#include "model/library.h"
#include "model/names.h"
#include "model/owner_diff.h"

#define NO_OWNER "(no owner)"

void view_group_threads(struct row *parent)
{
	autotextmap struct text_map groups = { 0 }; /* key -> index + 1 of its first row */
	autofree size_t *first_of = xcalloc(parent->children.len, sizeof(*first_of));
	struct row *rows = parent->children.items;

	for (size_t i = 0; i < parent->children.len; i++) {
		autofree char *key =
			frame_is_thread(rows[i].name) ? thread_group_key(rows[i].name) : NULL;
		uint64_t *after = key ? text_map_at(&groups, key) : NULL;

		first_of[i] = i;
		if (!after)
			continue;
		rows[i].threads = 1;
		*after = *after ?: i + 1;
		first_of[i] = *after - 1;
		if (first_of[i] != i)
			thread_group_widen(rows[first_of[i]].name, rows[i].name);
	}
	for (size_t i = 0; i < parent->children.len; i++) {
		char *name = xstrdup(rows[first_of[i]].name);

		free(rows[i].name);
		rows[i].name = name;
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
	view_group_threads(root);
	row_settle(root);
}

static char *frame_name(const struct capture_path *node)
{
	return text_printable(*node->frame ? node->frame : "(unnamed)");
}

/* Fills in a row that has its children. Returns false if there is nothing to show. */
static bool take_node(const struct capture_path *node, struct row *row)
{
	if (!node->bytes && !row->children.len)
		return false;
	row->name = frame_name(node);
	row->is_class = node->class != NO_INDEX && !row->children.len;
	row->instances = node->instances;
	row->bytes = node->bytes;
	return true;
}

static void add_tree(const path_tree *tree, struct row *root)
{
	autofree struct row *rows = xcalloc(tree->len, sizeof(*rows));

	/* Backwards, so that a row has all its children when it moves into its parent. */
	for (size_t i = tree->len; i--;) {
		const struct capture_path *node = &tree->items[i];
		struct row *parent = node->parent == NO_INDEX ? root : &rows[node->parent];

		if (take_node(node, &rows[i]))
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

static bool names_no_holder(const char *frame)
{
	return frame_is_collection_internal(frame) || !strcmp(frame, FRAME_SOFT) ||
	       !strcmp(frame, FRAME_LOCAL);
}

/* The nearest frame above a node that names a field, or else its root. */
static char *holder_name(const path_tree *tree, const struct capture_path *node)
{
	while (node->parent != NO_INDEX) {
		node = &tree->items[node->parent];
		if (!names_no_holder(node->frame))
			break;
	}
	/* What is above steps that were left out is not the holder. */
	return strcmp(node->frame, FRAME_ELLIPSIS) ? frame_name(node) : xstrdup(FRAME_OTHERS);
}

void view_build_holders(const struct capture *capture, struct row *root)
{
	autofree uint32_t *row_of = xcalloc(capture->classes.len, sizeof(*row_of)); /* index + 1 */

	vec_for_each(node, &capture->paths) {
		uint32_t own = 0, *after = node->class == NO_INDEX ? &own : &row_of[node->class];

		if (!node->bytes)
			continue;
		if (!*after) {
			row_add(root, node->class == NO_INDEX ?
					      frame_name(node) :
					      class_display_name(
						      capture->classes.items[node->class].name));
			*after = root->children.len;
		}
		vec_push(&root->children.items[*after - 1].children,
			 (struct row){ .name = holder_name(&capture->paths, node),
				       .instances = node->instances,
				       .bytes = node->bytes });
	}
	vec_for_each(class, &root->children)
		view_group_threads(class);
	add_unknown(capture, &capture->paths, root);
	row_settle(root);
}

/* An owner's row stands for its top nodes, so its own bytes and those it shares line up. */
static void add_by_owner(const struct capture *capture, const struct owner_diff *owners,
			 const struct node_place *places, struct row *root)
{
	const path_tree *tree = &capture->retained;
	autofree struct row *rows = xcalloc(tree->len, sizeof(*rows));

	for (size_t i = tree->len; i--;) {
		const struct capture_path *node = &tree->items[i];
		struct row *parent;

		if (!take_node(node, &rows[i]))
			continue;
		if (places[i].is_top) {
			free(rows[i].name);
			rows[i].name = xstrdup(owners->changes.items[places[i].change].name);
			rows[i].is_class = false;
			parent = root;
		} else {
			parent = node->parent == NO_INDEX ? row_add(root, xstrdup(NO_OWNER)) :
							    &rows[node->parent];
		}
		vec_push(&parent->children, rows[i]);
	}
	add_unknown(capture, tree, root);
	row_settle(root);
}

void view_build_owner_sides(const struct diff *diff, struct row *before, struct row *after)
{
	autoownerdiff struct owner_diff owners = owner_diff_of(diff);

	add_by_owner(diff->before.capture, &owners, owners.before_places, before);
	add_by_owner(diff->after.capture, &owners, owners.after_places, after);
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
