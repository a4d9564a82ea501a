#include "hprof/read/describe.h"

#include <ctype.h>

#include "live/classes.h"

#define MAX_VERSION_CHARS 40

/* What a static field of one of the JDK's classes leads to, or 0. */
static uint64_t static_target(const struct dump *dump, const char *class_name, const char *name)
{
	vec_for_each(class, &dump->classes.all) {
		const struct class_field *field =
			strcmp(class->layout->klass.name, class_name) ?
				NULL :
				fields_find(&class->layout->statics, name);

		if (field && field->type == T_OBJECT && !class->head.loader)
			return class->static_values.items[field->offset];
	}
	return 0;
}

static char *read_version(struct dump *dump)
{
	uint64_t id = static_target(dump, "java.lang.VersionProps", "VERSION_NUMBER") ?:
			      static_target(dump, "sun.misc.Version", "java_version");
	struct heap_object string;
	char *version = NULL;

	if (!id || heap_object_at(&dump->reader, id, &string) < 0 ||
	    heap_read_string(&dump->reader, string, MAX_VERSION_CHARS, &version) < 0)
		return NULL;
	return version;
}

bool dump_is_redacted(struct dump *dump)
{
	autofree char *version = read_version(dump);

	return version && !isdigit((unsigned char)*version);
}

void dump_describe_jvm(struct dump *dump, struct jvm_info *jvm)
{
	const struct object_layout *objects = &dump->classes.layouts.objects;
	const struct dumped_class *main_class = dump_class_with_id(
		&dump->classes, static_target(dump, "sun.launcher.LauncherHelper", "appClass"));
	const struct jvm_flag flags[] = {
		{ "ObjectAlignmentInBytes", false, objects->alignment },
		{ "UseCompressedOops", true, objects->compressed_oops },
		{ "UseCompressedClassPointers", true, objects->length_offset < 16 },
		{ "UseCompactObjectHeaders", true, objects->length_offset < 12 },
	};

	*jvm = (struct jvm_info){ .version = dump->is_redacted ? NULL : read_version(dump),
				  .main = main_class ? xstrdup(main_class->layout->klass.name) :
						       NULL,
				  .start_time_ns = UNKNOWN };
	for (size_t i = 0; dump->survey.cursor.id_bytes == 8 && i < ARRAY_SIZE(flags); i++)
		vec_push(&jvm->flags, (struct jvm_flag){ xstrdup(flags[i].name),
							 flags[i].is_boolean, flags[i].value });
}

static int largest_first(const void *left, const void *right)
{
	const struct capture_class *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes)	?:
		       strcmp(a->name, b->name) ?:
						  COMPARE(a->address, b->address);
}

/* A class's address is its index in the graph. */
uint32_t *dump_describe_classes(const struct analysis *analysis, struct capture *capture)
{
	const struct graph *graph = analysis->nodes.graph;
	uint32_t *indexes = xcalloc(graph->classes.len, sizeof(*indexes));

	for (size_t i = 0; i < graph->classes.len; i++) {
		struct amount amount = analysis->totals[0][i];

		indexes[i] = NO_INDEX;
		if (amount.instances)
			vec_push(&capture->classes,
				 (struct capture_class){ xstrdup(graph->classes.items[i].name),
							 amount.instances, amount.bytes,
							 .address = i });
	}
	vec_sort(&capture->classes, largest_first);
	vec_for_each(class, &capture->classes)
		indexes[class->address] = class - capture->classes.items;
	return indexes;
}

/* Of the loaders of one class. */
struct group_count {
	struct map loaders; /* their ids */
	struct text_map copies; /* the name of a class -> how many of them define it */
};

static const char *loader_name(struct dump *dump, uint64_t id)
{
	struct heap_object loader;

	if (!id)
		return BOOTSTRAP_LOADER;
	return heap_object_at(&dump->reader, id, &loader) < 0 ? "(not in the dump)" :
								loader.class->klass.name;
}

static int most_copies_first(const void *left, const void *right)
{
	const struct text_entry *a = left, *b = right;

	return COMPARE(b->value, a->value) ?: strcmp(a->key, b->key);
}

static void end_group(struct loader_group *group, struct group_count *count,
		      struct text_map *retained)
{
	group->loaders = count->loaders.len;
	if (strcmp(group->name, BOOTSTRAP_LOADER) != 0)
		group->retained_bytes = *text_map_at(retained, group->name);
	vec_sort(&group->classes, class_share_largest_first);
	vec_sort(&count->copies.entries, most_copies_first);
	vec_for_each(entry, &count->copies.entries)
		if (entry->value > 1 && group->repeated.len < MAX_REPEATED_CLASSES)
			vec_push(&group->repeated,
				 (struct repeated_class){ xstrdup(entry->key), entry->value });
	map_free(&count->loaders);
	text_map_free(&count->copies);
}

void dump_describe_loaders(struct dump *dump, const struct analysis *analysis,
			   const uint32_t *indexes, struct capture *capture)
{
	autofree struct group_count *counts = xcalloc(dump->classes.all.len, sizeof(*counts));
	autotextmap struct text_map by_name = { 0 }, retained = { 0 };

	vec_for_each(class, &dump->classes.all) {
		const struct klass *klass = &class->layout->klass;
		uint32_t index = indexes[instance_class_of(class->layout)];
		const char *name = loader_name(dump, class->head.loader);
		uint64_t *after = text_map_at(&by_name, name);
		struct loader_group *group;

		if (!*after) {
			vec_push(&capture->loaders,
				 (struct loader_group){ xstrdup(name), .metaspace = UNKNOWN,
							UNKNOWN, UNKNOWN });
			*after = capture->loaders.len;
		}
		group = &capture->loaders.items[*after - 1];
		map_at(&counts[*after - 1].loaders, class->head.loader ?: UNKNOWN);
		if (class->head.id && !klass_is_array(klass)) {
			group->defined++;
			*text_map_at(&counts[*after - 1].copies, klass->name) +=
				!!class->head.loader;
		}
		if (index != NO_INDEX)
			vec_push(&group->classes,
				 (struct class_share){ index,
						       capture->classes.items[index].instances,
						       capture->classes.items[index].bytes });
	}
	loaders_sum_retained(&analysis->places.loaders, &retained);
	for (size_t i = 0; i < capture->loaders.len; i++)
		end_group(&capture->loaders.items[i], &counts[i], &retained);
	loader_groups_sort(&capture->loaders);
}
