#include "model/focus.h"

#include <ctype.h>

#include "model/focus_owners.h"
#include "model/names.h"

#define REMOVED NO_INDEX

/* One after a backslash is an operator, such as \W. */
static bool has_capital(const char *pattern)
{
	for (const char *at = pattern; *at; at += at[0] == '\\' && at[1] ? 2 : 1)
		if (isupper((unsigned char)*at))
			return true;
	return false;
}

int focus_init(struct focus *focus, const char *pattern, struct error *err)
{
	char reason[128];
	int problem;

	focus->pattern = pattern;
	focus->ignores_case = !has_capital(pattern);
	if (strstr(pattern, "[]") && !strchr(pattern, '\\'))
		return 0;
	problem = regcomp(&focus->regex, pattern,
			  REG_EXTENDED | REG_NOSUB | (focus->ignores_case ? REG_ICASE : 0));
	focus->is_regex = !problem;
	/* jcmd's names for arrays start with a bracket that is never closed. */
	if (!problem || (problem == REG_EBRACK && pattern[0] == '['))
		return 0;
	regerror(problem, &focus->regex, reason, sizeof(reason));
	return fail(err, EINVAL,
		    "'%s' is not a regular expression (%s); put \\ before a character to take it "
		    "literally",
		    pattern, reason);
}

static bool name_matches(const struct focus *focus, const char *name)
{
	return (focus->ignores_case ? strcasestr : strstr)(name, focus->pattern) ||
	       (focus->is_regex && !regexec(&focus->regex, name, 0, NULL, 0));
}

static bool class_matches(const struct focus *focus, const char *class_name)
{
	autofree char *display_name = class_display_name(class_name);

	return name_matches(focus, display_name) || name_matches(focus, class_name);
}

/* What becomes of a class. */
struct narrowing {
	uint32_t index; /* its new one, or REMOVED */
	struct class_share whole, kept;
};

/* Of a class that is kept in part, only a share that had all of it can be told. */
static void narrow_shares(class_shares *shares, const struct narrowing *classes)
{
	size_t kept = 0;

	vec_for_each(share, shares) {
		const struct narrowing *class = &classes[share->class];

		if (class->index == REMOVED)
			continue;
		if (share->bytes == class->whole.bytes &&
		    share->instances == class->whole.instances)
			*share = class->kept;
		else if (class->kept.bytes != class->whole.bytes ||
			 class->kept.instances != class->whole.instances)
			continue;
		share->class = class->index;
		shares->items[kept++] = *share;
	}
	shares->len = kept;
}

static void narrow_groups(capture_groups *groups, const struct narrowing *classes)
{
	size_t kept = 0;

	vec_for_each(group, groups) {
		narrow_shares(&group->classes, classes);
		group->instances = group->bytes = 0;
		vec_for_each(share, &group->classes) {
			group->instances += share->instances;
			group->bytes += share->bytes;
		}
		if (group->classes.len) {
			groups->items[kept++] = *group;
		} else {
			free(group->name);
			vec_free(&group->classes);
		}
	}
	groups->len = kept;
}

static void empty_node(struct capture_path *node)
{
	*node = (struct capture_path){ node->parent, REMOVED, node->frame, .owner = node->owner,
				       .holders = node->holders };
}

static void renumber_classes(path_tree *tree, const struct narrowing *classes)
{
	vec_for_each(node, tree) {
		if (node->class != NO_INDEX)
			node->class = classes[node->class].index;
		if (node->class == REMOVED)
			empty_node(node);
	}
}

/* Removes the nodes that lead to no class. */
static void drop_empty_nodes(path_tree *tree)
{
	autofree bool *wanted = xcalloc(tree->len, sizeof(*wanted));
	autofree uint32_t *new_index = xcalloc(tree->len, sizeof(*new_index));
	uint32_t kept = 0;

	for (size_t i = tree->len; i--;) {
		const struct capture_path *node = &tree->items[i];

		wanted[i] |= node->class != REMOVED;
		if (wanted[i] && node->parent != NO_INDEX)
			wanted[node->parent] = true;
	}
	for (size_t i = 0; i < tree->len; i++) {
		struct capture_path node = tree->items[i];

		if (!wanted[i]) {
			free(node.frame);
			text_list_free(&node.holders);
			continue;
		}
		if (node.parent != NO_INDEX)
			node.parent = new_index[node.parent];
		new_index[i] = kept;
		tree->items[kept++] = node;
	}
	tree->len = kept;
}

static bool frame_matches(const struct focus *focus, const char *frame)
{
	autofree char *short_name = frame_short_name(frame);

	return name_matches(focus, frame) || name_matches(focus, short_name);
}

static bool node_matches(const struct focus *focus, const struct capture *capture,
			 const struct capture_path *node)
{
	if (node->owner && !strcmp(capture->owners.items[node->owner - 1].name, focus->pattern))
		return true;
	vec_for_each(holder, &node->holders)
		if (frame_matches(focus, *holder))
			return true;
	return node->class == NO_INDEX && frame_matches(focus, node->frame);
}

/* Empties the nodes below no match. For each of the others, `tops` gets its topmost match. */
static void choose_retained(const struct focus *focus, struct capture *capture,
			    struct narrowing *classes, uint32_t *tops)
{
	for (uint32_t i = 0; i < capture->retained.len; i++) {
		struct capture_path *node = &capture->retained.items[i];
		struct narrowing *class = node->class == NO_INDEX ? NULL : &classes[node->class];

		tops[i] = node->parent == NO_INDEX ? NO_INDEX : tops[node->parent];
		if (tops[i] == NO_INDEX && node_matches(focus, capture, node))
			tops[i] = i;
		if (tops[i] == NO_INDEX || !class) {
			empty_node(node);
			continue;
		}
		class->index = node->class;
		/* A file may give its leaves more than their class has. */
		node->instances =
			MIN(node->instances, class->whole.instances - class->kept.instances);
		node->bytes = MIN(node->bytes, class->whole.bytes - class->kept.bytes);
		class->kept.instances += node->instances;
		class->kept.bytes += node->bytes;
	}
}

/* For each node of the retained tree, `tops` gets the one above it. */
static void choose_classes(const struct focus *focus, const struct capture *capture,
			   struct narrowing *classes, uint32_t *tops)
{
	for (uint32_t i = 0; i < capture->classes.len; i++)
		if (class_matches(focus, capture->classes.items[i].name))
			classes[i] = (struct narrowing){ i, classes[i].whole, classes[i].whole };
	for (size_t i = 0; i < capture->retained.len; i++)
		tops[i] = capture->retained.items[i].parent;
}

static int most_kept_first(const void *left, const void *right)
{
	const struct narrowing *a = *(struct narrowing *const *)left;
	const struct narrowing *b = *(struct narrowing *const *)right;

	return COMPARE(b->kept.bytes, a->kept.bytes) ?: COMPARE(a->index, b->index);
}

/* Gives each narrowing that is not REMOVED the index that its class has afterwards. */
static void narrow_classes(struct capture *capture, struct narrowing *classes, bool is_of_field)
{
	autofree struct capture_class *all = capture->classes.items;
	autovec VEC(struct narrowing *) order = { 0 };

	for (size_t i = 0; i < capture->classes.len; i++) {
		capture->focus.excluded_instances += all[i].instances - classes[i].kept.instances;
		capture->focus.excluded_bytes += all[i].bytes - classes[i].kept.bytes;
		all[i].instances = classes[i].kept.instances;
		all[i].bytes = classes[i].kept.bytes;
		if (classes[i].index == REMOVED)
			free(all[i].name);
		else
			vec_push(&order, &classes[i]);
	}
	if (is_of_field)
		vec_sort(&order, most_kept_first);
	memset(&capture->classes, 0, sizeof(capture->classes));
	vec_for_each(class, &order) {
		vec_push(&capture->classes, all[(*class)->index]);
		(*class)->index = capture->classes.len - 1;
	}
}

/*
 * The real chains cannot tell which of their objects a field retains. But each chain to such an
 * object passes through its dominators, so these take their place.
 */
static void make_paths_of_dominators(struct capture *capture)
{
	path_tree_free(&capture->paths);
	vec_for_each(node, &capture->retained) {
		struct capture_path copy = *node;

		copy.frame = xstrdup(node->frame);
		copy.owner = 0;
		copy.holders = (text_list){ 0 };
		vec_push(&capture->paths, copy);
	}
	capture->focus.is_of_field = true;
}

static void narrow_waste(const struct focus *focus, struct waste_list *list)
{
	size_t kept = 0;

	vec_for_each(waste, &list->all) {
		bool matches = waste->class_name && name_matches(focus, waste->class_name);

		vec_for_each(field, &waste->fields)
			matches = matches || name_matches(focus, *field);
		if (matches)
			list->all.items[kept++] = *waste;
		else
			waste_free(waste);
	}
	list->all.len = kept;
}

static void narrow_heap(const struct focus *focus, struct capture *capture, bool is_of_field)
{
	autofree struct narrowing *classes = xcalloc(capture->classes.len, sizeof(*classes));
	autofree uint32_t *tops = xcalloc(capture->retained.len, sizeof(*tops));

	for (uint32_t i = 0; i < capture->classes.len; i++)
		classes[i] = (struct narrowing){ REMOVED,
						 { i, capture->classes.items[i].instances,
						   capture->classes.items[i].bytes } };
	if (is_of_field)
		choose_retained(focus, capture, classes, tops);
	else
		choose_classes(focus, capture, classes, tops);
	narrow_classes(capture, classes, is_of_field);
	vec_for_each(generation, &capture->generations)
		narrow_shares(&generation->classes, classes);
	vec_for_each(group, &capture->loaders)
		narrow_shares(&group->classes, classes);
	narrow_groups(&capture->ages, classes);
	narrow_groups(&capture->lock_states, classes);
	narrow_shares(&capture->hashed, classes);
	renumber_classes(&capture->paths, classes);
	renumber_classes(&capture->retained, classes);
	focus_narrow_owners(capture, tops);
	drop_empty_nodes(&capture->paths);
	drop_empty_nodes(&capture->retained);
	dead_loaders_list_free(&capture->dead_loaders);
	thread_list_free(&capture->threads);
	unowned_list_free(&capture->unowned_native);
	narrow_waste(focus, &capture->waste);
	if (is_of_field)
		make_paths_of_dominators(capture);
}

static bool stack_matches(const struct focus *focus, const struct allocation_stack *stack,
			  const bool *frame_matches)
{
	vec_for_each(frame, &stack->frames)
		if (frame_matches[*frame])
			return true;
	return class_matches(focus, stack->class_name);
}

static bool means_a_method(const struct focus *focus, const struct capture *capture)
{
	vec_for_each(frame, &capture->allocations.frames)
		if ((focus->takes_methods || capture_is_of_allocations(capture)) &&
		    name_matches(focus, frame->method))
			return true;
	return false;
}

static void narrow_stacks(const struct focus *focus, struct capture *capture, bool by_methods)
{
	struct allocations *allocations = &capture->allocations;
	autofree bool *frame_matches = xcalloc(allocations->frames.len, sizeof(*frame_matches));
	autofree bool *is_kept = xcalloc(allocations->stacks.len, sizeof(*is_kept));

	for (size_t i = 0; i < allocations->frames.len; i++)
		frame_matches[i] =
			by_methods && name_matches(focus, allocations->frames.items[i].method);
	for (size_t i = 0; i < allocations->stacks.len; i++)
		is_kept[i] = stack_matches(focus, &allocations->stacks.items[i], frame_matches);
	focus_keep_stacks(capture, is_kept);
}

static void narrow(const struct focus *focus, struct capture *capture, bool is_of_field)
{
	struct class_share whole = capture_total(capture), kept;
	bool by_methods = means_a_method(focus, capture);
	autofree char *earlier = capture->focus.pattern;

	capture->focus.pattern =
		xasprintf("%s%s%s", earlier ?: "", earlier ? ", then " : "", focus->pattern);
	if (by_methods || !is_of_field)
		narrow_stacks(focus, capture, by_methods);
	if (!capture_is_of_allocations(capture) && !by_methods)
		narrow_heap(focus, capture, is_of_field);
	if (!capture_is_of_allocations(capture))
		return;
	capture_count_allocated_classes(capture);
	kept = capture_total(capture);
	capture->focus.excluded_instances += whole.instances - MIN(kept.instances, whole.instances);
	capture->focus.excluded_bytes += whole.bytes - MIN(kept.bytes, whole.bytes);
}

static bool means_a_field(const struct focus *focus, const struct capture *capture)
{
	vec_for_each(class, &capture->classes)
		if (class_matches(focus, class->name))
			return false;
	return capture->retained.len && !capture_has_intervals(capture);
}

void focus_apply(const struct focus *focus, struct capture *capture)
{
	if (focus->pattern)
		narrow(focus, capture, means_a_field(focus, capture));
}

void focus_apply_to_both(const struct focus *focus, struct capture *before, struct capture *after)
{
	bool is_of_field;

	if (!focus->pattern)
		return;
	is_of_field = means_a_field(focus, before) && means_a_field(focus, after);
	narrow(focus, before, is_of_field);
	narrow(focus, after, is_of_field);
}

void focus_free(struct focus *focus)
{
	if (focus->is_regex)
		regfree(&focus->regex);
	*focus = (struct focus){ 0 };
}
