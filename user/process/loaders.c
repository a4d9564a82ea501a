#include "process/loaders.h"

#include "base/text_map.h"
#include "base/time.h"
#include "heap/scan.h"
#include "heap/scan_listing.h"
#include "hotspot/class_name.h"
#include "hotspot/metaspace.h"

#define TRIES 5
#define PATIENCE_NS (5 * NS_PER_S)
#define MAX_CLASSES (4 << 20)

/* One class of one loader. The JVM keeps one Symbol for each name. */
struct definition {
	uint32_t group;
	vaddr_t name;
	uint64_t copies;
};

struct loader_count {
	struct gc *gc;
	struct scan_ctx *scan;
	loader_groups *groups;
	uint64_t move_seq;
	struct text_map group_of_name; /* -> index + 1 */
	struct map group_of_klass; /* likewise */
	struct metaspace metaspace;
	bool has_metaspace;
	VEC(struct definition) definitions;
};

static uint32_t group_named(struct loader_count *count, const char *name)
{
	uint64_t *after = text_map_at(&count->group_of_name, name);

	if (!*after) {
		vec_push(count->groups,
			 (struct loader_group){ xstrdup(name), .retained_bytes = UNKNOWN });
		*after = count->groups->len;
	}
	return *after - 1;
}

static int add_loader(struct loader_count *count, const struct loader_data *loader,
		      const char *name)
{
	uint32_t index = group_named(count, name);
	struct loader_group *group = &count->groups->items[index];
	autovec defined_classes defined = { 0 };
	automap struct map names = { 0 };
	struct metaspace *metaspace = &count->metaspace;

	group->loaders += !loader->is_hidden;
	if (count->has_metaspace) {
		metaspace->used = metaspace->in_chunks = 0;
		TRY(metaspace_add(metaspace, loader));
		group->metaspace += metaspace->in_chunks;
		group->metaspace_used += metaspace->used;
	} else {
		group->metaspace = group->metaspace_used = UNKNOWN;
	}
	TRY(loader_classes(count->gc->vm, loader, &defined));
	vec_for_each(class, &defined) {
		*map_at(&count->group_of_klass, class->klass) = index + 1;
		group->defined += !class->is_array;
		/* The JVM keeps the earlier version of a class that it has rewritten. */
		if (!class->is_array && !loader->is_hidden && !(*map_at(&names, class->name | 1))++)
			vec_push(&count->definitions, (struct definition){ index, class->name, 1 });
	}
	return MAX(count->group_of_klass.len, count->definitions.len) > MAX_CLASSES ? -E2BIG : 0;
}

static int by_name(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->name, b->name);
}

static int most_copies_first(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;

	return COMPARE(b->copies, a->copies) ?: by_name(a, b);
}

static int add_repeats(struct loader_count *count)
{
	struct definition *all = count->definitions.items;
	struct name_layout names;
	struct error unused;
	size_t kept = 0;

	TRY(name_layout_read(count->gc->vm, &names, &unused));
	vec_sort(&count->definitions, by_name);
	vec_for_each(definition, &count->definitions) {
		if (kept && !by_name(&all[kept - 1], definition))
			all[kept - 1].copies++;
		else
			all[kept++] = *definition;
	}
	count->definitions.len = kept;
	vec_sort(&count->definitions, most_copies_first);
	vec_for_each(definition, &count->definitions) {
		struct loader_group *group = &count->groups->items[definition->group];
		char *name;

		if (definition->copies < 2 || group->repeated.len == MAX_REPEATED_CLASSES)
			continue;
		name = symbol_read(count->gc->vm, &names, definition->name);
		if (!name)
			return -E_CHANGED;
		class_name_show(name);
		vec_push(&group->repeated, (struct repeated_class){ name, definition->copies });
	}
	return 0;
}

static int await_quiet_point(struct loader_count *count)
{
	struct heap_listing listing = { 0 };
	struct error unused;
	int ret = scan_list_heap_with_seq(count->scan, &listing, &count->move_seq, &unused);

	vec_free(&listing.regions);
	return ret;
}

/* A compaction points to a loader's new place while another object still lies there. */
static int class_of(struct loader_count *count, const struct loader_data *loader,
		    const struct klass **class)
{
	struct gc *gc = count->gc;

	for (;;) {
		int ret = loader_class(gc->vm, gc->classes, loader, class);

		if (!loader_class_reads_heap(gc->vm) || !gc_confirm(gc, count->move_seq, 0))
			return ret;
		TRY(await_quiet_point(count));
	}
}

static int count_all(struct loader_count *count, const struct capture *capture)
{
	autovec loader_list loaders = { 0 };

	if (loader_class_reads_heap(count->gc->vm))
		TRY(await_quiet_point(count));
	TRY(loaders_list(count->gc->vm, &loaders));
	vec_for_each(loader, &loaders) {
		const struct klass *class;

		TRY(class_of(count, loader, &class));
		TRY(add_loader(count, loader, class ? class->name : BOOTSTRAP_LOADER));
	}
	for (uint32_t i = 0; i < capture->classes.len; i++) {
		const struct capture_class *class = &capture->classes.items[i];
		const uint64_t *after = map_find(&count->group_of_klass, class->address);

		if (after)
			vec_push(&count->groups->items[*after - 1].classes,
				 (struct class_share){ i, class->instances, class->bytes });
	}
	return add_repeats(count);
}

void loaders_take(struct gc *gc, const struct scan_limits *limits, struct capture *capture)
{
	/* Its own, so that a scan which ran out of time or memory has its loaders too. */
	struct scan_limits own = { limits->clock, PATIENCE_NS, 1, UNKNOWN, limits->interrupted };
	struct scan_ctx scan;
	struct error unused;
	int ret = scan_begin(&scan, gc, &own, &unused) ?: -E_CHANGED;

	for (unsigned i = 0; i < TRIES && ret == -E_CHANGED; i++) {
		struct loader_count count = { gc, &scan, &capture->loaders,
					      .metaspace = { gc->vm } };

		count.has_metaspace = capture->memory.parts[MEMORY_METASPACE].used != UNKNOWN;
		ret = count_all(&count, capture);
		if (ret < 0)
			loader_groups_free(&capture->loaders);
		text_map_free(&count.group_of_name);
		map_free(&count.group_of_klass);
		metaspace_free(&count.metaspace);
		vec_free(&count.definitions);
	}
	loader_groups_sort(&capture->loaders);
	if (ret < 0)
		capture_note(capture, NOTE_NO_LOADERS, "The class loaders could not be listed.");
}
