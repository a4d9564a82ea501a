#include "owners/wording.h"

#include "base/text.h"
#include "model/names.h"

/* Where one field is the only holder of shared objects, its own sites say more than theirs. */
static const struct finding_part *largest_part(const struct sites *sites,
					       const struct finding *finding)
{
	const struct branch *branches = sites->tree->branches.items;
	const struct finding_part *best = finding->parts.items;

	vec_for_each(part, &finding->parts)
		if ((COMPARE(site_step(sites, part->site)->text == finding->fields[0] && finding->field_count == 1,
			     site_step(sites, best->site)->text == finding->fields[0] && finding->field_count == 1) ?:
			     COMPARE(part->weight, best->weight) ?:
			     COMPARE(branches[part->site].hash, branches[best->site].hash)) > 0)
			best = part;
	return best;
}

static char *short_name(const char *frame)
{
	static const char *const prefixes[] = { FRAME_STATIC, FRAME_THREAD_LOCAL, FRAME_SHARED,
						FRAME_DEAD_LOADER };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(frame, prefixes[i]))
			return xasprintf("%s%s", prefixes[i],
					 frame_without_package(frame + strlen(prefixes[i])));
	return xstrdup(strchr(frame, ' ') ? frame : frame_without_package(frame));
}

static char *name_of(const struct sites *sites, const struct finding *finding, uint32_t largest)
{
	const struct site *site = &sites->all[largest];
	size_t count = finding->field_count + (site->has_other_holders && site->holders[0]);
	char *name = xstrdup("");

	if (site_is_shared(sites, largest) && !site->holders[0]) {
		free(name);
		return xasprintf(
			"%s (many holders)",
			class_simple_name(
				sites->tree->steps->classes[site_step(sites, largest)->class]
					.name));
	}
	for (size_t i = 0; i < count; i++) {
		autofree char *before = name;
		autofree char *next = i < finding->field_count ? short_name(finding->fields[i]) :
								 xstrdup("others");

		name = xasprintf("%s%s%s", before, !i ? "" : i + 1 < count ? ", " : " and ", next);
	}
	return name;
}

static enum owner_kind kind_of(const struct sites *sites, uint32_t site)
{
	switch (site_step(sites, site)->kind) {
	case STEP_FIELD:
	case STEP_STATIC:
	case STEP_THREAD_LOCAL:
		return OWNER_FIELD;
	case STEP_THREAD:
		return OWNER_THREAD;
	default:
		return site_is_shared(sites, site) ? OWNER_SHARED : OWNER_ROOT;
	}
}

/* Shared objects are their own entries, unless they are collections. */
static void count_entries(const struct sites *sites, uint32_t index, bool is_largest,
			  struct capture_owner *owner)
{
	const struct steps *steps = sites->tree->steps;
	const struct site *site = &sites->all[index];
	uint32_t class = site->entry_class;
	uint64_t entries = site->entries;

	if (site_is_shared(sites, index) &&
	    !(site->has_collection &&
	      (role_is_internal(steps->classes[site_step(sites, index)->class].role) ||
	       strchr(site_step(sites, index)->text, '[')))) {
		class = site_step(sites, index)->class;
		entries = site->openings.count;
	}
	if (class == NO_INDEX || !entries || (!is_largest && !owner->entry_class))
		return;
	owner->entries += entries;
	if (is_largest)
		owner->entry_class = xstrdup(steps->classes[class].name);
}

/* Where a site has only the way to a dead loader or to a thread's locals, those are what it holds.
 */
static bool inner_has_entries(const struct sites *sites, const struct finding *finding)
{
	enum step_kind kind = site_step(sites, finding->inner.site)->kind;

	return kind == STEP_LOCALS || kind == STEP_DEAD_LOADER;
}

/* It has all sorts of things, so that no class stands for them. */
static bool is_jvms_own(const struct sites *sites, uint32_t site)
{
	const struct graph_field *fields = sites->tree->steps->graph->fields.items;
	const char *text = site_step(sites, site)->text;

	return !strcmp(text, fields[LASTING_CLASS_FIELD].name) ||
	       !strcmp(text, fields[VM_FIELD].name);
}

static void count_instances(const struct sites *sites, const struct finding *finding,
			    uint32_t largest, struct capture_owner *owner)
{
	bool by_inner = inner_has_entries(sites, finding);

	if (by_inner || (owner->kind != OWNER_THREAD && !is_jvms_own(sites, largest)))
		count_entries(sites, by_inner ? finding->inner.site : largest, true, owner);
	vec_for_each(part, &finding->parts) {
		const struct site *site = &sites->all[part->site];

		if (site_step(sites, part->site) != site_step(sites, largest))
			continue;
		owner->instances += site->openings.count;
		owner->largest_instance_bytes =
			MAX(owner->largest_instance_bytes,
			    MIN(site->openings.largest_bytes, part->weight));
		if (part->site != largest && !by_inner)
			count_entries(sites, part->site, false, owner);
	}
}

static void count_threads(const struct sites *sites, const struct finding_part *largest,
			  struct capture_owner *owner)
{
	const struct threads *threads = &sites->walk->places->threads;
	const struct openings *openings = &sites->all[largest->site].openings;
	uint32_t thread = threads_dominating(threads, openings->largest_node);
	const struct thread_group *group;

	if (thread == NO_INDEX)
		return;
	group = threads_group_of(threads, thread);
	owner->threads = MIN(group->count, owner->instances);
	if (owner->kind == OWNER_THREAD) {
		owner->largest_instance_bytes = MIN(group->largest_bytes, largest->weight);
		thread = group->largest;
	}
	if (group->count > 1 &&
	    2 * owner->largest_instance_bytes > owner->retained_bytes + owner->native_bytes)
		owner->largest_thread = xstrdup(threads->nodes->graph->thread_names.items[thread]);
}

/* The path is that of one instance, so it has one thread's name where the owner has several. */
static void add_path(const struct sites *sites, uint32_t largest, struct capture_owner *owner)
{
	uint32_t root = largest, path = sites->all[largest].path;

	/* The cheapest path to a shared object may lead through none of the main holders. */
	for (size_t i = MAX_HOLDERS; i--;)
		path = sites->all[sites->all[largest].holders[i]].path ?: path;
	tree_readable_path(&sites->walk->places->paths, path, &owner->path);
	while (site_parent(sites, root))
		root = site_parent(sites, root);
	for (size_t i = 0; owner->threads > 1 && i < MIN(owner->path.len, 2); i++) {
		if (site_step(sites, root)->kind == STEP_THREAD &&
		    text_starts_with(owner->path.items[i], FRAME_THREAD)) {
			free(owner->path.items[i]);
			owner->path.items[i] = xstrdup(site_step(sites, root)->text);
		}
	}
}

struct capture_owner wording_of(const struct sites *sites, const struct finding *finding)
{
	const struct finding_part *largest = largest_part(sites, finding);
	struct capture_owner owner = { kind_of(sites, largest->site),
				       name_of(sites, finding, largest->site),
				       .retained_bytes = finding->bytes,
				       .soft_bytes = finding->soft_bytes,
				       .native_bytes = finding->direct_bytes };

	/* Several instances of one field can share objects, and then that field alone has them. */
	if (finding->field_count > 1)
		owner.kind = OWNER_SHARED;
	else if (sites->all[largest->site].holders[0] &&
		 !sites->all[largest->site].has_other_holders)
		owner.kind = kind_of(sites, sites->all[largest->site].holders[0]);
	owner.shared_bytes = owner.kind == OWNER_SHARED ? finding->shared_bytes : 0;
	for (size_t i = 0; i < finding->field_count; i++)
		vec_push(&owner.fields, xstrdup(finding->fields[i]));
	count_instances(sites, finding, largest->site, &owner);
	count_threads(sites, largest, &owner);
	add_path(sites, largest->site, &owner);
	if (finding->inner.site &&
	    site_step(sites, finding->inner.site)->kind != STEP_DEAD_LOADER) {
		owner.inner_field = xstrdup(site_step(sites, finding->inner.site)->text);
		owner.inner_bytes = finding->inner.weight;
	}
	return owner;
}
