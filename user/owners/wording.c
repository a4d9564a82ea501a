#include "owners/wording.h"

#include "base/text.h"
#include "model/names.h"

/* Of an even share. */
#define NEGLIGIBLE_PARTS 20

/* Any stack has a few small collections, which say nothing of what else it holds. */
#define LEAST_ENTRIES_PER_STACK 100

/* Where one field is the only holder of shared objects, its own sites say more than theirs. */
static bool is_the_field(const struct sites *sites, const struct finding *finding, uint32_t site)
{
	vec_for_each(part, &finding->parts)
		if (sites->all[part->site].has_other_holders && sites->all[part->site].holders[0])
			return false;
	return finding->field_count == 1 && site_step(sites, site)->text == finding->fields[0] &&
	       sites->all[site].openings.count;
}

static const struct finding_part *largest_part(const struct sites *sites,
					       const struct finding *finding)
{
	const struct branch *branches = sites->tree->branches.items;
	const struct finding_part *best = finding->parts.items;

	vec_for_each(part, &finding->parts)
		if ((COMPARE(is_the_field(sites, finding, part->site), is_the_field(sites, finding, best->site)) ?:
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
	bool has_others = site->has_other_holders && site->holders[0];
	size_t count = finding->field_count;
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
		autofree char *next = short_name(finding->fields[i]);
		const char *joint = i + 1 < count || has_others ? ", " : " and ";

		name = xasprintf("%s%s%s%s", before, i ? joint : "", next,
				 i + 1 == count && has_others ? OWNER_AND_OTHERS : "");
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

/* Shared objects are their own entries, unless they are collections or the heads of lists. */
static void count_entries(const struct sites *sites, uint32_t index, bool is_largest,
			  struct capture_owner *owner)
{
	const struct steps *steps = sites->tree->steps;
	const struct site *site = &sites->all[index];
	uint32_t class = site->entry_class;
	uint64_t entries = site->entries, largest_bytes = site->largest_entry_bytes;
	bool is_linked = class == site_step(sites, index)->class && !site->has_collection &&
			 entries > site->openings.count;

	if (site_is_shared(sites, index) && !is_linked &&
	    !(site->has_collection &&
	      (role_is_internal(steps->classes[site_step(sites, index)->class].role) ||
	       strchr(site_step(sites, index)->text, '[')))) {
		class = site_step(sites, index)->class;
		entries = site->openings.count;
		largest_bytes = site->openings.largest_bytes;
	}
	if (class == NO_INDEX || !entries || (!is_largest && !owner->entry_class))
		return;
	owner->entries += entries;
	owner->largest_entry_bytes = MAX(owner->largest_entry_bytes, largest_bytes);
	if (is_largest)
		owner->entry_class = xstrdup(steps->classes[class].name);
}

/* Where a site has only the way to something else, the entries are that one's. */
static uint32_t site_of_entries(const struct sites *sites, const struct finding *finding,
				uint32_t largest)
{
	const struct site *own = &sites->all[largest], *inner = &sites->all[finding->inner.site];
	enum step_kind kind = site_step(sites, finding->inner.site)->kind;

	if (finding->dead_loaders)
		return finding->dead_loaders;
	/* The field has led to several heads of one structure during the reading. */
	vec_for_each(part, &finding->parts)
		if (!own->weight && site_is_shared(sites, part->site) &&
		    part->weight > finding->bytes / 2)
			return part->site;
	if (kind == STEP_LOCALS &&
	    (2 * inner->bytes > inner->weight ||
	     inner->entries >= LEAST_ENTRIES_PER_STACK * inner->openings.count))
		return finding->inner.site;
	if (site_step(sites, largest)->kind == STEP_THREAD || site_is_jvms_own(sites, largest))
		return 0;
	if (kind == STEP_FIELD && own->entries == 1 && !own->has_collection &&
	    inner->has_collection && inner->weight > own->weight / 10 * 9)
		return finding->inner.site;
	return largest;
}

static void count_instances(const struct sites *sites, const struct finding *finding,
			    uint32_t largest, struct capture_owner *owner)
{
	uint32_t with_entries = site_of_entries(sites, finding, largest);

	if (with_entries)
		count_entries(sites, with_entries, true, owner);
	vec_for_each(part, &finding->parts) {
		const struct site *site = &sites->all[part->site];

		if (site_step(sites, part->site)->text != site_step(sites, largest)->text)
			continue;
		owner->instances += site->openings.count;
		owner->largest_instance_bytes =
			MAX(owner->largest_instance_bytes,
			    MIN(site->openings.largest_bytes, part->weight));
		if (part->site != largest && with_entries == largest)
			count_entries(sites, part->site, false, owner);
	}
}

/* Which instance is in which thread is not known, but a thread that retains too little has none. */
static uint64_t threads_with_a_part(const struct threads *threads, uint32_t member,
				    const struct openings *openings, uint64_t weight)
{
	uint64_t least = weight / NEGLIGIBLE_PARTS /
			 MAX(MIN(openings->count, threads_group_of(threads, member)->count), 1);
	uint64_t count = 0;

	for (size_t i = 0; i < threads->nodes->graph->thread_names.len; i++)
		count += threads->all[i].group == threads->all[member].group &&
			 threads->all[i].bytes >= least;
	return MIN(count, openings->count);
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
	owner->threads = threads_with_a_part(threads, thread, openings, largest->weight);
	if (owner->kind == OWNER_THREAD) {
		struct thread_part part = sites_largest_thread(sites, largest->site);

		owner->threads = MIN(group->count, owner->instances);
		owner->largest_instance_bytes = MIN(part.bytes, largest->weight);
		thread = part.thread;
	}
	if (group->count > 1 && thread != NO_INDEX &&
	    3 * owner->largest_instance_bytes > 2 * (owner->retained_bytes + owner->native_bytes))
		owner->largest_thread = xstrdup(threads->nodes->graph->thread_names.items[thread]);
}

static void add_path(const struct sites *sites, uint32_t largest, struct capture_owner *owner)
{
	uint32_t path = sites->all[largest].path;

	/* The cheapest path to a shared object may lead through none of the main holders. */
	for (size_t i = MAX_HOLDERS; i--;)
		path = sites->all[sites->all[largest].holders[i]].path ?: path;
	tree_readable_path(&sites->walk->places->paths, path, &owner->path);
	if (owner->threads > 1 && !owner->largest_thread)
		threads_name_group(&sites->walk->places->threads, &owner->path);
	/* The site's own path is that of the largest Thread object, and not of the largest stack.
	 */
	if (owner->kind == OWNER_THREAD && owner->largest_thread && owner->path.len == 1) {
		free(owner->path.items[0]);
		owner->path.items[0] = xasprintf(FRAME_THREAD "%s", owner->largest_thread);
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
	if (finding->inner.site) {
		owner.inner_field = xstrdup(site_step(sites, finding->inner.site)->text);
		owner.inner_bytes = finding->inner.weight;
	}
	return owner;
}
