#include "export/outside.h"

#include "base/text.h"
#include "base/text_map.h"
#include "base/units.h"
#include "export/native_words.h"
#include "model/library.h"
#include "model/names.h"

#define LEAST_FINDING (256 * KIB)
#define NOT_REACHED "(not reached, not yet freed)"

struct capture outside_weighed(const struct capture *capture, enum buffer_kind kind)
{
	struct capture weighed = { .heap.unreached_bytes = UNKNOWN };
	uint64_t unreached = capture->memory.unreached_buffers[kind];
	autofree uint32_t *after = xcalloc(capture->paths.len, sizeof(*after)); /* new index + 1 */

	for (size_t i = capture->paths.len; i--;) {
		const struct capture_path *path = &capture->paths.items[i];

		after[i] |= path->buffer_bytes[kind] > 0;
		if (path->parent != NO_INDEX)
			after[path->parent] |= after[i];
	}
	for (size_t i = 0; i < capture->paths.len; i++) {
		struct capture_path path = capture->paths.items[i];

		if (!after[i])
			continue;
		path.parent = path.parent == NO_INDEX ? NO_INDEX : after[path.parent] - 1;
		path.bytes = path.buffer_bytes[kind];
		path.instances = path.bytes ? path.instances : 0;
		vec_push(&weighed.paths, path);
		after[i] = weighed.paths.len;
	}
	if (unreached && unreached != UNKNOWN && !capture->focus.pattern)
		vec_push(&weighed.paths,
			 (struct capture_path){ NO_INDEX, NO_INDEX, NOT_REACHED, 0, unreached });
	vec_for_each(unowned, &capture->unowned_native) {
		struct capture_path root = { NO_INDEX, NO_INDEX,
					     (char *)native_words_root(unowned) };
		struct capture_path group = { weighed.paths.len, NO_INDEX, unowned->threads };
		struct capture_path *leaf = unowned->threads ? &group : &root;

		if (kind != BUFFER_DIRECT)
			break;
		leaf->instances = unowned->count == UNKNOWN ? 0 : unowned->count;
		leaf->bytes = unowned->bytes;
		vec_push(&weighed.paths, root);
		if (unowned->threads)
			vec_push(&weighed.paths, group);
	}
	return weighed;
}

static void build(const struct capture *capture, enum buffer_kind kind,
		  void (*builder)(const struct capture *capture, struct row *root),
		  struct row *root)
{
	struct capture weighed = outside_weighed(capture, kind);

	builder(&weighed, root);
	vec_free(&weighed.paths);
}

void outside_build_direct(const struct capture *capture, struct row *root)
{
	build(capture, BUFFER_DIRECT, views[VIEW_PATH].build, root);
}

void outside_build_mapped(const struct capture *capture, struct row *root)
{
	build(capture, BUFFER_MAPPED, views[VIEW_PATH].build, root);
}

/*
 * What to blame for a node: its owner, else the nearest frame above it that is no field of the JDK;
 * in a tree of paths, its root.
 */
static const char *holder_of(const struct capture *capture, const path_tree *tree,
			     const struct capture_path *node)
{
	const struct capture_path *top = node, *nearest = NULL;

	while (!top->owner && top->parent != NO_INDEX) {
		top = &tree->items[top->parent];
		if (!nearest && library_class_role(top->frame) == ROLE_APPLICATION)
			nearest = top;
	}
	if (!top->owner && nearest && tree == &capture->retained)
		top = nearest;
	if (frame_is_shared(top->frame) && !top->holders.len)
		return "many holders";
	return top->owner ? capture->owners.items[top->owner - 1].name : top->frame;
}

struct holding {
	const char *holder; /* the one with the most of a group's loaders, or NULL */
	uint64_t held, unreached;
};

static struct holding holding_of(const struct capture *capture, const struct loader_group *group)
{
	const path_tree *tree = capture->retained.len ? &capture->retained : &capture->paths;
	struct holding holding = { .unreached = group->loaders };
	autotextmap struct text_map held = { 0 };

	vec_for_each(node, tree) {
		const char *holder;
		uint64_t *count;

		if (node->class == NO_INDEX ||
		    strcmp(capture->classes.items[node->class].name, group->name) != 0)
			continue;
		holder = holder_of(capture, tree, node);
		count = text_map_at(&held, holder);
		*count += node->instances;
		holding.unreached -= MIN(holding.unreached, node->instances);
		if (*count > holding.held) {
			holding.held = *count;
			holding.holder = holder;
		}
	}
	return holding;
}

/* The figures beside it are those of the whole group, so a holder of only some must say so. */
static char *holder_of_some(const char *raw, uint64_t held, const struct loader_group *group)
{
	autofree char *holder = text_printable(raw);

	if (held >= group->loaders)
		return xstrdup(holder);
	return xasprintf("%s (%s of %s)", holder, show_count(held).text,
			 show_count(group->loaders).text);
}

char *outside_loader_holder(const struct capture *capture, const struct loader_group *group)
{
	struct holding holding = holding_of(capture, group);

	return holding.holder ? holder_of_some(holding.holder, holding.held, group) : NULL;
}

static char *chief_holder(const struct capture *capture, const struct loader_group *group)
{
	struct holding holding = holding_of(capture, group);

	if (!holding.holder || holding.unreached > holding.held)
		return holder_of_some("not reached", holding.unreached, group);
	return holder_of_some(holding.holder, holding.held, group);
}

struct candidate {
	struct finding finding;
	bool leads; /* the largest of its kind */
};

typedef VEC(struct candidate) candidates;

/* Fills a root with a row for each holder of buffers, and one for those that were not reached. */
typedef void buffer_lister(const struct capture *capture, enum buffer_kind kind, struct row *root);

static void list_by_root(const struct capture *capture, enum buffer_kind kind, struct row *root)
{
	build(capture, kind, view_roots, root);
}

static void list_beside_owners(const struct capture *capture, enum buffer_kind kind,
			       struct row *root)
{
	uint64_t unreached = capture->memory.unreached_buffers[kind];

	vec_for_each(node, &capture->retained)
		if (kind != BUFFER_DIRECT && node->buffer_bytes[kind])
			row_add_class(root,
				      text_printable(holder_of(capture, &capture->retained, node)),
				      node->instances, node->buffer_bytes[kind]);
	if (unreached != UNKNOWN)
		row_add_class(root, xstrdup(NOT_REACHED), 0, unreached);
	row_settle(root);
}

static void find_buffers(const struct capture *capture, enum buffer_kind kind, buffer_lister *list,
			 size_t most, candidates *all)
{
	autorow struct row root = { 0 };
	size_t found = 0;

	list(capture, kind, &root);
	vec_for_each(row, &root.children) {
		bool is_held = strcmp(row->name, NOT_REACHED) != 0;
		struct finding finding = { "native", row->bytes,
					   is_held ? row->instances : UNKNOWN };

		if (row->bytes < LEAST_FINDING || (is_held && found++ >= most))
			continue;
		finding.holder = xstrdup(is_held ? row->name : "not reached");
		finding.what = xasprintf("%s buffers%s", buffer_kind_names[kind],
					 is_held ? "" : ", not yet freed");
		vec_push(all, (struct candidate){ finding,
						  is_held ? found == 1 : kind == BUFFER_DIRECT });
	}
}

static void find_unowned(const struct capture *capture, candidates *all)
{
	vec_for_each(unowned, &capture->unowned_native)
		if (unowned->bytes >= LEAST_FINDING)
			vec_push(all, (struct candidate){ { "native", unowned->bytes, UNKNOWN,
							    native_words_holder(unowned),
							    native_words_unowned(unowned) },
							  true });
}

static bool has_dead_loaders(const struct capture *capture, const struct loader_group *group)
{
	vec_for_each(dead, &capture->dead_loaders)
		if (!strcmp(dead->name, group->name))
			return true;
	return false;
}

static void find_loaders(const struct capture *capture, bool is_beside_owners, size_t most,
			 candidates *all)
{
	size_t found = 0;

	vec_for_each(group, &capture->loaders) {
		struct finding finding = { "metaspace", group->metaspace, group->loaders };
		autofree char *name = NULL;

		if (group->loaders < 2 || group->metaspace < LEAST_FINDING ||
		    group->metaspace == UNKNOWN || found == most)
			continue;
		name = class_display_name(group->name);
		finding.what = xstrdup(class_simple_name(name));
		finding.holder = is_beside_owners && has_dead_loaders(capture, group) ?
					 xstrdup("") :
					 chief_holder(capture, group);
		vec_push(all, (struct candidate){ finding, !found++ });
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes)	?:
		       strcmp(a->what, b->what) ?:
						  strcmp(a->holder, b->holder);
}

static int leaders_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->leads, a->leads) ?: largest_first(&a->finding, &b->finding);
}

static findings find_all(const struct capture *capture, bool is_beside_owners, size_t most)
{
	autovec candidates all = { 0 };
	findings kept = { 0 }, dropped = { 0 };

	/* A focus has dropped the paths of whatever it does not match. */
	if (!capture->paths.len || !capture->memory.present || capture->focus.pattern)
		return kept;
	for (enum buffer_kind kind = 0; kind < NR_BUFFER_KINDS; kind++)
		find_buffers(capture, kind, is_beside_owners ? list_beside_owners : list_by_root,
			     most, &all);
	find_unowned(capture, &all);
	find_loaders(capture, is_beside_owners, most, &all);
	vec_sort(&all, leaders_first);
	vec_for_each(candidate, &all) {
		findings *to = kept.len < most ? &kept : &dropped;

		vec_push(to, candidate->finding);
	}
	findings_free(&dropped);
	vec_sort(&kept, largest_first);
	return kept;
}

findings outside_findings(const struct capture *capture, size_t most)
{
	return find_all(capture, false, most);
}

findings outside_findings_beside_owners(const struct capture *capture, size_t most)
{
	return find_all(capture, true, most);
}

void findings_free(findings *all)
{
	vec_for_each(finding, all) {
		free(finding->holder);
		free(finding->what);
	}
	vec_free(all);
}
