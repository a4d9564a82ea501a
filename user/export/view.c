#include "export/view.h"

#include <math.h>

#include "base/map.h"
#include "base/text.h"
#include "export/outside.h"
#include "model/names.h"

/* Trees are walked by recursion, and the target chooses how many dots a name has. */
#define MAX_PACKAGE_DEPTH 16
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

/* Takes the name. The result lasts until the parent gets another child. */
static struct row *add_row(struct row *parent, char *name)
{
	vec_push(&parent->children, (struct row){ .name = name });
	return vec_last(&parent->children);
}

static void add_class(struct row *parent, char *name, uint64_t instances, uint64_t bytes)
{
	*add_row(parent, NULL) = (struct row){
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

static void widen(struct margin *margin, struct margin by)
{
	margin->below += by.below;
	margin->above = MIN(margin->above + by.above, WIDEST_MARGIN);
}

static void absorb(struct row *row, struct row *twin)
{
	row->instances += twin->instances;
	row->bytes += twin->bytes;
	row->before_instances += twin->before_instances;
	row->before_bytes += twin->before_bytes;
	widen(&row->margin, twin->margin);
	widen(&row->before_margin, twin->before_margin);
	vec_for_each(child, &twin->children)
		vec_push(&row->children, *child);
	twin->children.len = 0;
	row_free(twin);
}

static void merge_children(struct row *row)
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

static void settle(struct row *row);

/* Settles each child and adds it to the row, in the order in which they are. */
/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void add_up(struct row *row)
{
	vec_for_each(child, &row->children) {
		settle(child);
		row->instances += child->instances;
		row->bytes += child->bytes;
	}
	row->weight = row->bytes;
}

/* Turns rows that hold only their own figures into the tree that struct row describes. */
/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void settle(struct row *row)
{
	merge_children(row);
	add_up(row);
	vec_sort(&row->children, largest_first);
}

static void build_classes(const struct capture *capture, struct row *root)
{
	vec_for_each(class, &capture->classes) {
		add_class(root, class_display_name(class->name), class->instances, class->bytes);
		if (capture_has_intervals(capture))
			widen(&vec_last(&root->children)->margin,
			      (struct margin){ class->bytes - class->bytes_ci95.low,
					       class->bytes_ci95.high - class->bytes });
	}
	settle(root);
}

static char *package_of(const struct capture_class *class, const char *display_name)
{
	int length = (int)class_package_length(display_name);

	if (length)
		return xasprintf("%.*s", length, display_name);
	return xstrdup(class_is_primitive_array(class->name) ? "(primitive arrays)" :
							       "(default package)");
}

static void build_package_tree(const struct capture *capture, struct row *root, int max_depth)
{
	vec_for_each(class, &capture->classes) {
		char *name = class_display_name(class->name), *package = package_of(class, name);
		const char *dot = strchr(package + 1, '.');
		struct row *parent = root;

		for (int depth = 1; dot && depth < max_depth; depth++, dot = strchr(dot + 1, '.'))
			parent = add_row(parent, xasprintf("%.*s", (int)(dot - package), package));
		add_class(add_row(parent, package), name, class->instances, class->bytes);
	}
	settle(root);
}

static void build_packages(const struct capture *capture, struct row *root)
{
	build_package_tree(capture, root, 1);
}

static void build_nested_packages(const struct capture *capture, struct row *root)
{
	build_package_tree(capture, root, MAX_PACKAGE_DEPTH);
}

/* Divides the classes among groups, and keeps count of what the groups have taken. */
struct partition {
	const struct capture *capture;
	struct row *root;
	struct class_share *taken; /* by class */
};

static struct partition partition_begin(const struct capture *capture, struct row *root)
{
	return (struct partition){ capture, root,
				   xcalloc(capture->classes.len, sizeof(struct class_share)) };
}

static void add_shares(const struct capture *capture, const class_shares *shares, struct row *row)
{
	vec_for_each(share, shares)
		add_class(row, class_display_name(capture->classes.items[share->class].name),
			  share->instances, share->bytes);
}

static void partition_add(struct partition *partition, const char *prefix, const char *name,
			  const class_shares *shares)
{
	autofree char *label = xasprintf("%s%s", prefix, name);

	if (shares->len)
		add_shares(partition->capture, shares,
			   add_row(partition->root, text_printable(label)));
	vec_for_each(share, shares) {
		partition->taken[share->class].instances += share->instances;
		partition->taken[share->class].bytes += share->bytes;
	}
}

/* What no group has taken is shown as that, so that every view has the same total. */
static void partition_end(struct partition *partition)
{
	autovec class_shares rest = { 0 };

	for (uint32_t i = 0; i < partition->capture->classes.len; i++) {
		const struct capture_class *class = &partition->capture->classes.items[i];
		const struct class_share *taken = &partition->taken[i];

		if (taken->bytes < class->bytes)
			vec_push(&rest,
				 (struct class_share){ i, class->instances - taken->instances,
						       class->bytes - taken->bytes });
	}
	partition_add(partition, "", "(unknown)", &rest);
	add_up(partition->root);
	free(partition->taken);
}

static void build_generations(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(generation, &capture->generations)
		partition_add(&partition, "", generation->whole.name, &generation->classes);
	partition_end(&partition);
}

static void build_ages(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(age, &capture->ages)
		partition_add(&partition, strspn(age->name, "0123456789") ? "age " : "", age->name,
			      &age->classes);
	partition_end(&partition);
}

static void build_lock_states(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(state, &capture->lock_states)
		partition_add(&partition, "", state->name, &state->classes);
	partition_end(&partition);
}

static void build_loaders(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(group, &capture->loaders)
		partition_add(&partition, "", group->name, &group->classes);
	partition_end(&partition);
}

/* Gives one name to `least` or more threads that differ only in a number: a pool leaks as one. */
static void name_pools(struct row *root, uint64_t least)
{
	automap struct map sizes = { 0 };

	vec_for_each(row, &root->children) {
		autofree char *pool = thread_pool_name(row->name);

		if (pool)
			++*map_at(&sizes, hash_text(pool));
	}
	vec_for_each(row, &root->children) {
		autofree char *pool = thread_pool_name(row->name);

		if (pool && *map_at(&sizes, hash_text(pool)) >= least) {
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
	name_pools(root, 2);
	settle(root);
}

static void build_paths(const struct capture *capture, struct row *root)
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
			add_row(root, text_printable(path->frame));
		if (path->bytes)
			add_class(&root->children.items[holder_of[i]], text_printable(path->frame),
				  path->instances, path->bytes);
	}
	settle_paths(capture, root);
}

void view_hashed(const struct capture *capture, struct row *root)
{
	add_shares(capture, &capture->hashed, root);
	settle(root);
}

char *region_kind_name(const struct capture *capture, const struct capture_region *region)
{
	const char *generation = region_generation(capture, region);
	bool qualify =
		generation && capture->generations.len > 1 && strcmp(generation, region->kind) != 0;
	autofree char *raw =
		xasprintf("%s%s%s", qualify ? generation : "", qualify ? " " : "", region->kind);

	return text_printable(raw);
}

const struct view views[] = {
	{ "class", "Class", VIEW_CLASS, .build = build_classes },
	{ "package", "Package", VIEW_PACKAGE, .build = build_packages,
	  .build_flame = build_nested_packages },
	{ "generation", "Generation", VIEW_GENERATION, .build = build_generations },
	{ "region", "Region", VIEW_REGION, .needs_ranges = true },
	{ "age", "Age", VIEW_AGE, .needs_marks = true, .build = build_ages },
	{ "lock-state", "Lock state", VIEW_LOCK_STATE, .needs_marks = true,
	  .build = build_lock_states },
	{ "path", "Path", VIEW_PATH, .needs_paths = true, .build = build_paths },
	{ "direct", "Path", VIEW_DIRECT, .needs_paths = true, .is_outside_heap = true,
	  .build = outside_build_direct },
	{ "mapped", "Path", VIEW_MAPPED, .needs_paths = true, .is_outside_heap = true,
	  .build = outside_build_mapped },
	{ "loader", "Heap of", VIEW_LOADER, .build = build_loaders },
	{ 0 },
};

const struct view *view_named(const char *name)
{
	for (const struct view *view = views; view->name; view++)
		if (!strcmp(view->name, name))
			return view;
	return NULL;
}

bool view_has_data(const struct view *view, const struct capture *capture)
{
	/* A focus that matches nothing leaves every view empty, but not wrong. */
	if (!capture->classes.len && capture->quality.scope && view->id <= VIEW_PATH)
		return true;
	switch (view->id) {
	case VIEW_GENERATION:
		return capture->generations.len;
	case VIEW_REGION:
		return capture->regions.len;
	case VIEW_AGE:
	case VIEW_LOCK_STATE:
		/* Where a collector keeps no ages, a note says so. */
		return capture->ages.len || capture->lock_states.len;
	case VIEW_PATH:
		return capture->paths.len;
	case VIEW_DIRECT:
	case VIEW_MAPPED:
		return capture->memory.present &&
		       capture->memory.unreached_buffers[view_buffer_kind(view)] != UNKNOWN;
	case VIEW_LOADER:
		return capture->loaders.len;
	default:
		return true;
	}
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

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void settle_sides(struct row *row)
{
	struct row own = row_own(row);

	row->weight = llabs(row_growth(&own));
	merge_children(row);
	vec_for_each(child, &row->children) {
		settle_sides(child);
		row->weight += child->weight;
	}
	vec_sort(&row->children, largest_first);
}

void view_compare(void (*build)(const struct capture *capture, struct row *root),
		  const struct diff *diff, struct row *root)
{
	struct row before = { 0 };

	build(diff->before.capture, &before);
	build(diff->after.capture, root);
	prepare_side(&before, true);
	prepare_side(root, false);
	absorb(root, &before);
	/* A pool may have had a single thread on one side. */
	name_pools(root, 1);
	settle_sides(root);
}

void view_flame(const struct view *view, const struct capture *capture, struct row *root)
{
	(view->build_flame ?: view->build)(capture, root);
}
