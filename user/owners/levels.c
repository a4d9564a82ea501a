#include "owners/levels.h"

#include "base/text.h"
#include "model/names.h"

/* A site is many if it has so many times its largest instance, or repeats so often in each. */
#define MANY_TIMES 8
#define MANY_REPEATS 100
#define LARGE_ARRAY_SHARE 50
#define ANY_NUMBER UINT64_MAX

struct notes {
	uint64_t largest_collection; /* the weight of the heaviest at or below it */
	uint64_t expected; /* so many instances of a child are no more than it has itself */
	uint32_t large_arrays; /* children that are one */
	bool is_closed; /* nothing below it is named */
};

struct leveller {
	struct sites *sites;
	const struct graph *graph;
	struct notes *notes;
};

static bool is_many(const struct site *site)
{
	return site->weight >= MANY_TIMES * site->openings.largest_bytes ||
	       site->openings.repeats >= MANY_REPEATS * site->openings.count;
}

static bool has_primitive_arrays(const struct leveller *l, const struct site *site)
{
	return site->entry_class != NO_INDEX &&
	       class_is_primitive_array(l->graph->classes.items[site->entry_class].name);
}

static bool has_many_entries(const struct site *site)
{
	return site->has_collection && site->entries >= MANY_TIMES * site->openings.count;
}

static bool is_large_array(const struct leveller *l, uint32_t index)
{
	const struct site *site = &l->sites->all[index];

	return site_step(l->sites, index)->kind == STEP_FIELD && !site->has_collection &&
	       has_primitive_arrays(l, site) &&
	       site->weight >= l->sites->all[0].weight / LARGE_ARRAY_SHARE;
}

static void look_below(struct leveller *l)
{
	for (uint32_t i = l->sites->count - 1; i; i--) {
		const struct site *site = &l->sites->all[i];
		struct notes *own = &l->notes[i], *above = &l->notes[site_parent(l->sites, i)];

		if (has_many_entries(site) && !has_primitive_arrays(l, site))
			own->largest_collection = site->weight;
		above->largest_collection = MAX(above->largest_collection, own->largest_collection);
		above->large_arrays += is_large_array(l, i);
	}
}

/* A few instances are looked into only if they lead to a collection that is the better answer. */
static bool is_multiple(const struct leveller *l, uint32_t index)
{
	const struct site *site = &l->sites->all[index];
	const struct site *above = &l->sites->all[site_parent(l->sites, index)];

	/* It only holds what others share. It has as many instances as there are objects above. */
	if (!site->openings.count)
		return above->entries >= MANY_TIMES * MAX(above->openings.count, 1);
	if (site->openings.count <= l->notes[site_parent(l->sites, index)].expected &&
	    site->openings.repeats < MANY_REPEATS * site->openings.count)
		return false;
	return is_many(site) || (site->weight > 2 * site->openings.largest_bytes &&
				 2 * l->notes[index].largest_collection < site->weight);
}

/* Outer.tables says more than Outer$Table.pages. */
static bool is_nested_in(const struct steps *steps, const struct step *inner,
			 const struct step *outer)
{
	const char *name = steps->classes[inner->class].name;

	return outer->kind == STEP_FIELD &&
	       text_starts_with(name, steps->classes[outer->class].name) &&
	       name[strlen(steps->classes[outer->class].name)] == '$';
}

static bool field_is_named(const struct leveller *l, uint32_t index)
{
	const struct sites *sites = l->sites;
	uint32_t parent = site_parent(sites, index);
	const struct step *step = site_step(sites, index);
	const struct step *above = site_step(sites, sites->all[parent].level);

	if (step->explains)
		return true;
	if (is_large_array(l, index) && l->notes[parent].large_arrays > 1)
		return false;
	if (step->is_application && !step->is_untyped && !step->is_link)
		return !is_nested_in(sites->tree->steps, step, above);
	if (above->kind == STEP_THREAD)
		return step->is_application || has_many_entries(&sites->all[index]);
	return above->kind != STEP_FIELD && above->kind != STEP_STATIC &&
	       above->kind != STEP_THREAD_LOCAL;
}

static void set_level(struct leveller *l, uint32_t index)
{
	struct site *site = &l->sites->all[index];
	uint32_t parent = site_parent(l->sites, index);
	struct notes *own = &l->notes[index], *above = &l->notes[parent];
	enum step_kind kind = site_step(l->sites, index)->kind;
	bool is_named = true;

	own->expected = 1;
	own->is_closed = true;
	site->level = l->sites->all[parent].level;
	if (above->is_closed)
		return;
	switch (kind) {
	case STEP_THREAD:
	case STEP_LOCALS:
		own->expected = site->openings.count;
		own->is_closed = false;
		is_named = kind == STEP_THREAD;
		break;
	case STEP_ROOT:
		own->is_closed = false;
		break;
	case STEP_SHARED_CLASS:
		own->expected = ANY_NUMBER;
		own->is_closed = false;
		break;
	case STEP_SHARED:
		own->is_closed = is_many(site);
		break;
	case STEP_DEAD_LOADER:
		is_named =
			!l->sites->walk->places->nodes->dominators.of[site->openings.largest_node]
				 .has_one_way;
		break;
	case STEP_SOFT:
	case STEP_ELLIPSIS:
		is_named = !parent;
		break;
	default:
		own->is_closed = parent && is_multiple(l, index);
		is_named = !own->is_closed && (kind != STEP_FIELD || field_is_named(l, index));
		/* There is no field above to name instead. */
		is_named |= own->is_closed && above->expected == ANY_NUMBER;
		own->expected = is_named ? 1 : above->expected;
	}
	site->level = is_named ? index : site->level;
}

void levels_set(struct sites *sites)
{
	autofree struct notes *notes = xcalloc(sites->count, sizeof(*notes));
	struct leveller l = { sites, sites->tree->steps->graph, notes };

	look_below(&l);
	notes[0].expected = ANY_NUMBER;
	for (uint32_t i = 1; i < sites->count; i++)
		set_level(&l, i);
}
