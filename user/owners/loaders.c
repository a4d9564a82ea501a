#include "owners/loaders.h"

static uint64_t name_number(struct loaders *loaders, const char *name)
{
	uint64_t *number = text_map_at(&loaders->names, name);

	return *number = *number ?: loaders->names.entries.len;
}

static const char *class_name_of(const struct nodes *nodes, uint32_t node)
{
	return nodes->graph->classes.items[nodes->all.items[node].class].name;
}

/* The index of the loader that a class goes with, or NO_INDEX. */
static uint32_t loader_of(struct loaders *loaders, const struct graph_class *class)
{
	uint32_t node =
		class->kind != CLASS_INSTANCE || class->is_hidden || strchr(class->name, '/') ?
			NO_NODE :
			nodes_of_object(loaders->nodes, class->keeper);

	if (node == NO_NODE)
		return NO_INDEX;
	if (!map_find(&loaders->by_node, node)) {
		*map_at(&loaders->by_node, node) = loaders->all.len;
		vec_push(&loaders->all, (struct loader_facts){ node });
	}
	return *map_at(&loaders->by_node, node);
}

void loaders_init(struct loaders *loaders, const struct nodes *nodes)
{
	struct definition {
		uint32_t loader;
		uint64_t key;
	};
	autovec VEC(struct definition) definitions = { 0 };
	automap struct map copies = { 0 };

	*loaders = (struct loaders){ nodes };
	vec_for_each(class, &nodes->graph->classes) {
		uint32_t index = loader_of(loaders, class);
		uint64_t name, kind;

		if (index == NO_INDEX)
			continue;
		name = name_number(loaders, class->name);
		kind = name_number(loaders, class_name_of(nodes, loaders->all.items[index].node));
		if ((*map_at(&loaders->defined, name << 32 | index))++)
			continue;
		vec_push(&definitions, (struct definition){ index, name << 32 | kind });
		++*map_at(&copies, name << 32 | kind);
	}
	vec_for_each(definition, &definitions) {
		struct loader_facts *loader = &loaders->all.items[definition->loader];
		uint64_t count = *map_at(&copies, definition->key);

		loader->classes++;
		loader->repeated += count > 1;
		loader->copies = MAX(loader->copies, count);
	}
}

void loaders_free(struct loaders *loaders)
{
	vec_free(&loaders->all);
	map_free(&loaders->by_node);
	text_map_free(&loaders->names);
	map_free(&loaders->defined);
}

static bool defines(const struct loaders *loaders, uint32_t index, const struct step *step)
{
	const uint64_t *name =
		step->class == NO_INDEX ?
			NULL :
			text_map_find(&loaders->names,
				      loaders->nodes->graph->classes.items[step->class].name);

	return name && map_find(&loaders->defined, *name << 32 | index);
}

/* Whether the JDK hands it on to its own objects, or to itself, with no other code in between. */
static bool only_jdk_holds(const struct loaders *loaders, uint32_t index, const struct tree *paths,
			   uint32_t path)
{
	const struct step *first = NULL;

	for (; path; path = paths->branches.items[path].parent) {
		const struct step *step = tree_step(paths, path);

		if (step->kind == STEP_LOCALS)
			return false;
		if (step->is_application && step->kind != STEP_INTERNAL)
			first = step;
	}
	return !first || (first->kind != STEP_STATIC && defines(loaders, index, first));
}

bool loaders_judge(struct loaders *loaders, uint32_t node, const struct tree *paths, uint32_t path,
		   bool ends_in_side_effect)
{
	const uint64_t *index = map_find(&loaders->by_node, node);
	struct loader_facts *loader = index ? &loaders->all.items[*index] : NULL;

	/* Plugins have many classes in common, but each has some of its own. */
	if (loader && 2 * loader->repeated > loader->classes &&
	    (only_jdk_holds(loaders, *index, paths, path) ||
	     (ends_in_side_effect && loader->repeated == loader->classes)))
		loader->dead_path = path;
	return loader && loader->dead_path;
}

/* The first step that explains a leak; or else the last field that is not the loader's own. */
static const struct step *keeper_of(const struct loaders *loaders, uint32_t index,
				    const struct tree *paths)
{
	const struct step *explaining = NULL, *named = NULL, *step = NULL;

	for (uint32_t at = loaders->all.items[index].dead_path; at;
	     at = paths->branches.items[at].parent) {
		step = tree_step(paths, at);
		if (step->explains && step->kind != STEP_SOFT)
			explaining = step;
		if (defines(loaders, index, step))
			named = NULL;
		else if (!named && (step->kind > STEP_FIELD || step->is_application) &&
			 step->kind != STEP_INTERNAL)
			named = step;
		if (step->kind == STEP_STATIC)
			break;
	}
	return explaining ?: named ?: step;
}

static int most_bytes_first(const void *left, const void *right)
{
	const struct dead_loaders *a = left, *b = right;

	return COMPARE(b->retained_bytes, a->retained_bytes) ?: strcmp(a->kept_by, b->kept_by);
}

void loaders_list_dead(const struct loaders *loaders, const struct tree *paths,
		       dead_loaders_list *list)
{
	autotextmap struct text_map lines = { 0 };

	vec_for_each(loader, &loaders->all) {
		const char *name = class_name_of(loaders->nodes, loader->node), *kept_by;
		autofree char *key = NULL;
		struct dead_loaders *line;
		uint64_t *after;

		if (!loader->dead_path)
			continue;
		kept_by = keeper_of(loaders, loader - loaders->all.items, paths)->text;
		key = xasprintf("%s %s", name, kept_by);
		after = text_map_at(&lines, key);
		if (!*after) {
			vec_push(list, (struct dead_loaders){ xstrdup(name),
							      .kept_by = xstrdup(kept_by) });
			tree_readable_path(paths, loader->dead_path, &vec_last(list)->path);
			*after = list->len;
		}
		line = &list->items[*after - 1];
		line->count++;
		line->retained_bytes +=
			loaders->nodes->all.items[loader->node].bytes + loader->shared_bytes;
		line->copies = MAX(MAX(line->copies, loader->copies), line->count);
	}
	vec_sort(list, most_bytes_first);
}

void loaders_sum_retained(const struct loaders *loaders, struct text_map *bytes)
{
	const struct nodes *nodes = loaders->nodes;
	autofree uint32_t *loader_above = xcalloc(nodes->all.len, sizeof(*loader_above));

	vec_for_each(loader, &loaders->all)
		*text_map_at(bytes, class_name_of(nodes, loader->node)) += loader->shared_bytes;
	for (size_t i = 1; i < nodes->all.len; i++) {
		uint32_t node = nodes->dominators.order[i];
		uint32_t above = loader_above[nodes->dominators.of[node].dominator];

		loader_above[node] = above;
		if (!nodes->graph->classes.items[nodes->all.items[node].class].is_loader)
			continue;
		loader_above[node] = node;
		/* What one retains through another of its class counts once. */
		if (!above || strcmp(class_name_of(nodes, above), class_name_of(nodes, node)) != 0)
			*text_map_at(bytes, class_name_of(nodes, node)) +=
				nodes->all.items[node].bytes;
	}
}
