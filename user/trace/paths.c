#include "trace/paths.h"

#include "model/names.h"

#define MAX_NODES (1U << NODE_BITS)
/* The last are kept for ellipses. */
#define MAX_NAMED_NODES (MAX_NODES - MAX_NODES / 16)
#define MAX_SITES (1U << 19)
#define MAX_DEPTH 48

void paths_open(struct paths *paths, struct class_layouts *layouts)
{
	*paths = (struct paths){ { layouts } };
	vec_push(&paths->steps, (struct step){ xstrdup("") });
	vec_push(&paths->nodes, (struct node){ 0 });
	paths->ellipsis = paths_step(paths, TIER_STATICS, "...");
	paths->soft_root = paths_root(paths, TIER_SOFT, "(softly reachable)");
	paths->final_root = paths_root(paths, TIER_FINAL, "(awaiting finalization)");
	paths->overflow_root = paths_root(paths, TIER_STATICS, "(other holders)");
}

void paths_close(struct paths *paths)
{
	vec_for_each(step, &paths->steps)
		free(step->name);
	vec_for_each(site, &paths->sites)
		free(site->edges);
	vec_free(&paths->steps);
	vec_free(&paths->nodes);
	vec_free(&paths->sites);
	map_free(&paths->named_steps);
	map_free(&paths->static_steps);
	map_free(&paths->children);
	map_free(&paths->sites_by_key);
	shapes_close(&paths->shapes);
}

static bool is_plumbing(const char *name)
{
	static const char *const prefixes[] = { "java.",
						"jdk.",
						"sun.",
						"scala.",
						"kotlin.",
						"clojure.lang.",
						"com.google.common.",
						"com.github.benmanes.caffeine.",
						"it.unimi.dsi.",
						"org.eclipse.collections." };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

uint32_t paths_step(struct paths *paths, enum tier tier, const char *name)
{
	uint64_t *index = map_at(&paths->named_steps, hash_mix(hash_text(name), tier) ?: 1);

	if (!*index) {
		*index = paths->steps.len;
		vec_push(&paths->steps,
			 (struct step){ xstrdup(name), .is_plumbing = is_plumbing(name),
					.tier = tier });
	}
	return *index;
}

uint32_t paths_static_step(struct paths *paths, vaddr_t klass, uint32_t offset)
{
	uint64_t *index = map_at(&paths->static_steps, hash_mix(hash_word(klass), offset) ?: 1);

	if (!*index) {
		*index = paths->steps.len;
		vec_push(&paths->steps, (struct step){ NULL, klass, offset });
	}
	return *index;
}

uint32_t paths_class_step(struct paths *paths, const struct klass *klass, const char *suffix)
{
	autofree char *class = class_display_name(klass->name);
	autofree char *name = xasprintf("%s%s%s", class, *suffix ? "." : "", suffix);

	return paths_step(paths, TIER_STATICS, name);
}

/*
 * The application's own fields appear once in a path. Between two of them a collection's may appear
 * twice, so that a map of maps is shown as that.
 */
static uint32_t repeated_node(const struct paths *paths, uint32_t parent, uint32_t step)
{
	bool plumbing = paths->steps.items[step].is_plumbing;
	uint32_t nearest = 0;

	for (uint32_t at = parent; at; at = paths->nodes.items[at].parent) {
		uint32_t taken = paths->nodes.items[at].step;

		if (taken == step && (nearest || !plumbing))
			return nearest ?: at;
		if (taken == step)
			nearest = at;
		if (plumbing && !paths->steps.items[taken].is_plumbing)
			break;
	}
	return 0;
}

static uint32_t add_node(struct paths *paths, uint32_t parent, uint32_t step)
{
	const struct node above = paths->nodes.items[parent];
	uint64_t *known = map_at(&paths->children, (uint64_t)parent << 32 | step);

	if (!*known && paths->nodes.len < MAX_NODES) {
		*known = paths->nodes.len;
		vec_push(&paths->nodes,
			 (struct node){ .tier = MAX(above.tier, paths->steps.items[step].tier),
					.depth = above.depth + 1,
					.parent = parent,
					.step = step });
	}
	return *known ?: above.tier == TIER_SOFT ? paths->soft_root : paths->overflow_root;
}

uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t step)
{
	const uint64_t *known = map_find(&paths->children, (uint64_t)parent << 32 | step);
	const struct node *above = &paths->nodes.items[parent];
	bool crowded = paths->nodes.len >= MAX_NAMED_NODES;
	uint32_t repeated;

	if (known && *known)
		return *known;
	if (above->step == paths->ellipsis)
		return parent;
	repeated = repeated_node(paths, parent, step);
	paths->crowded |= crowded && !repeated;
	return repeated ?:
			  add_node(paths, parent,
				   crowded || above->depth >= MAX_DEPTH ? paths->ellipsis : step);
}

/* The same path, below the root of what is softly reachable. */
static uint32_t softened(struct paths *paths, uint32_t node)
{
	uint32_t steps[MAX_DEPTH + 2], count = 0;

	if (paths->nodes.items[node].tier >= TIER_SOFT)
		return node;
	for (; node; node = paths->nodes.items[node].parent)
		steps[count++] = paths->nodes.items[node].step;
	for (node = paths->soft_root; count;)
		node = paths_child(paths, node, steps[--count]);
	return node;
}

uint32_t paths_beyond(struct paths *paths, uint32_t index, uint32_t edge)
{
	const struct site *site = &paths->sites.items[index];
	struct followed_field *field = site->shape ? site->shape->fields.items[edge] : NULL;
	uint32_t step;

	if (!field) {
		step = paths_class_step(paths, site->klass, "");
		paths->steps.items[step].is_plumbing = true;
		return site->edges[edge].node = paths_child(paths, site->node, step);
	}
	if (field->strength == STRENGTH_FINAL)
		return paths->final_root;
	if (field->is_link)
		return site->edges[edge].node = site->node;
	field->user = field->user ?: paths_class_step(paths, field->owner, field->name);
	if (field->strength == STRENGTH_SOFT)
		return paths_child(paths, softened(paths, site->node), field->user);
	return site->edges[edge].node = paths_child(paths, site->node, field->user);
}

static uint32_t add_site(struct paths *paths, uint32_t node, const struct klass *klass)
{
	struct site site = { .kind = klass->shape,
			     .node = node,
			     .klass = klass,
			     .edge_count = klass->shape == KLASS_OBJECT_ARRAY };

	if (!klass_is_array(klass)) {
		site.shape = shapes_find(&paths->shapes, klass);
		if (!site.shape)
			return NO_SITE;
		site.edge_count = site.shape->fields.len;
		site.is_special = site.shape->java_thread_offset || site.shape->buffer.cleaner ||
				  site.shape->buffer.task;
	}
	site.class = cached_class_of(klass, &paths->shapes.layouts->objects);
	site.edges = xcalloc(MAX(site.edge_count, 1), sizeof(*site.edges));
	for (uint32_t i = 0; site.shape && i < site.edge_count; i++)
		site.edges[i].offset = site.shape->fields.items[i]->offset;
	vec_push(&paths->sites, site);
	return paths->sites.len - 1;
}

uint32_t paths_site(struct paths *paths, uint32_t node, const struct klass *klass)
{
	const uint64_t *known = map_find(&paths->sites_by_key, (uint64_t)node << 32 | klass->id);
	uint32_t place = node, site;

	if (!known && paths->sites.len >= MAX_SITES) {
		paths->crowded = true;
		place = paths->nodes.items[node].tier == TIER_SOFT ? paths->soft_root :
								     paths->overflow_root;
		known = map_find(&paths->sites_by_key, (uint64_t)place << 32 | klass->id);
	}
	site = known ? *known : add_site(paths, place, klass);
	if (site == NO_SITE)
		return site;
	if (!known)
		*map_at(&paths->sites_by_key, (uint64_t)place << 32 | klass->id) = site;
	paths->nodes.items[node].last_class = klass->id + 1;
	return paths->nodes.items[node].last_site = site;
}

void paths_book(struct paths *paths, uint32_t site, unsigned generation, struct amount amount)
{
	struct amount *total = &paths->sites.items[site].totals[generation];

	total->instances += amount.instances;
	total->bytes += amount.bytes;
	paths->bytes += amount.bytes;
}

void paths_keep_if_best(struct paths *paths)
{
	if (paths->bytes < paths->best_bytes)
		return;
	paths->best_bytes = paths->bytes;
	vec_for_each(site, &paths->sites) {
		memcpy(site->best, site->totals, sizeof(site->best));
		memcpy(site->best_buffer_bytes, site->buffer_bytes, sizeof(site->buffer_bytes));
	}
}

/* A JVM has tens of thousands of static fields, and few of them make it into a capture. */
const char *paths_frame(struct paths *paths, uint32_t node)
{
	struct step *step = &paths->steps.items[paths->nodes.items[node].step];

	if (!step->name) {
		const struct klass *klass =
			classes_find(paths->shapes.layouts->classes, step->klass);
		autofree char *class = klass ? class_display_name(klass->name) : NULL;
		const char *field =
			klass ? shapes_static_name(&paths->shapes, step->klass, step->offset) :
				NULL;

		step->name = field ? xasprintf("static %s.%s", class, field) :
				     xstrdup("static field of an unloaded class");
	}
	return step->name;
}
