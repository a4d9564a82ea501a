#include "owners/holders.h"

/* A holder is named if it has an edge to this share of a site's bytes. */
#define LEAST_COVER 4
/* A holder can itself be shared, and so can its holders. */
#define ROUNDS 3
#define MAX_HOPS 16
/* A site with less of the heap has too few nodes in the sample to tell its holders by. */
#define LEAST_SHARE 2000

struct holding {
	uint32_t site, node, holder;
};

/* The sites of one field, wherever they lie, count as one holder. */
struct candidate {
	uint32_t site; /* the heaviest of them */
	uint32_t last_node;
	uint64_t cover;
};

typedef VEC(struct candidate) candidate_list;

struct choice {
	uint32_t site, level, holders[MAX_HOLDERS];
	bool has_others;
};

static int in_order(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	return COMPARE(a->site, b->site) ?: COMPARE(a->node, b->node);
}

static bool is_below(const struct sites *sites, uint32_t site, uint32_t above)
{
	while (site > above)
		site = site_parent(sites, site);
	return site == above;
}

/* A shared site with no holders of its own to name goes by the cheapest path to it. */
static uint32_t named_level(const struct sites *sites, uint32_t site)
{
	for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
		const struct site *level = &sites->all[site = sites->all[site].level];

		if (!site_is_shared(sites, site) || level->holders[0] || !level->openings.count)
			break;
		site = sites->walk->node_holders[level->openings.largest_node];
	}
	return sites->all[site].level;
}

/* The sites that stand for a holding, followed by a zero. */
static void name_holding(const struct sites *sites, const struct holding *holding,
			 uint32_t named[MAX_HOLDERS + 1])
{
	uint32_t level = named_level(sites, holding->holder);
	const struct site *site = &sites->all[level];

	memset(named, 0, (MAX_HOLDERS + 1) * sizeof(*named));
	if (is_below(sites, holding->holder, holding->site) ||
	    is_below(sites, level, holding->site))
		return;
	if (!site->holders[0] && !site_is_shared(sites, level))
		named[0] = level;
	for (size_t i = 0, count = 0; i < MAX_HOLDERS && site->holders[i]; i++)
		if (!is_below(sites, site->holders[i], holding->site))
			named[count++] = site->holders[i];
}

static int heavier(const struct sites *sites, uint32_t a, uint32_t b)
{
	const struct branch *branches = sites->tree->branches.items;

	return COMPARE(sites->all[a].weight, sites->all[b].weight) ?:
		       COMPARE(branches[a].hash, branches[b].hash);
}

static int heaviest_first(const void *left, const void *right, void *sites)
{
	return heavier(sites, *(const uint32_t *)right, *(const uint32_t *)left);
}

static struct candidate *candidate_of(const struct sites *sites, candidate_list *candidates,
				      struct map *by_step, uint32_t site)
{
	uint64_t *after = map_at(by_step, sites->tree->branches.items[site].step);
	struct candidate *candidate;

	if (!*after || !candidates->len) {
		vec_push(candidates, (struct candidate){ site });
		*after = candidates->len;
	}
	candidate = &candidates->items[*after - 1];
	if (heavier(sites, site, candidate->site) > 0)
		candidate->site = site;
	return candidate;
}

/* A dead loader is mostly held in several ways at once. The well-known ones say what to change. */
static bool drop_lesser_holders(const struct sites *sites, uint32_t site,
				candidate_list *candidates)
{
	size_t kept = 0, before = candidates->len;

	for (size_t i = 0; site_step(sites, site)->kind == STEP_DEAD_LOADER && i < before; i++)
		if (site_step(sites, candidates->items[i].site)->explains)
			candidates->items[kept++] = candidates->items[i];
	candidates->len = kept ?: before;
	return candidates->len < before;
}

/* The holdings are all those of one site. */
static struct choice choose(const struct sites *sites, const struct holding *first,
			    const struct holding *end)
{
	const uint16_t *samples = sites->walk->samples;
	struct choice choice = { first->site, first->site };
	autovec candidate_list candidates = { 0 };
	automap struct map by_step = { 0 };
	uint64_t total = 0, others = 0, best = 0;
	uint32_t named[MAX_HOLDERS + 1];
	size_t count = 0;

	for (const struct holding *holding = first; holding < end; holding++) {
		total += holding == first || holding[-1].node != holding->node ?
				 samples[holding->node] :
				 0;
		name_holding(sites, holding, named);
		for (const uint32_t *holder = named; *holder; holder++) {
			struct candidate *candidate =
				candidate_of(sites, &candidates, &by_step, *holder);

			candidate->cover +=
				candidate->last_node == holding->node ? 0 : samples[holding->node];
			candidate->last_node = holding->node;
		}
	}
	choice.has_others = drop_lesser_holders(sites, first->site, &candidates);
	vec_for_each(candidate, &candidates) {
		if (2 * candidate->cover >= total &&
		    is_below(sites, first->site, candidate->site) &&
		    (choice.level == first->site || candidate->site > choice.level))
			choice.level = candidate->site;
		best = MAX(best, candidate->cover);
		if (LEAST_COVER * candidate->cover < total)
			others += candidate->cover;
		else if (count++ < MAX_HOLDERS)
			choice.holders[count - 1] = candidate->site;
	}
	/* The first gives the owner its path, and the holdings come in no fixed order. */
	qsort_r(choice.holders, MIN(count, MAX_HOLDERS), sizeof(*choice.holders), heaviest_first,
		(void *)sites);
	/*
	 * Objects of one class can be shared by different fields, and then no name fits them all.
	 */
	choice.has_others |= 2 * others >= total || best < total - total / 10;
	if (count > MAX_HOLDERS || choice.level != first->site)
		memset(choice.holders, 0, sizeof(choice.holders));
	return choice;
}

/* A shared object that only soft references hold lies a step further down. */
static uint32_t shared_site_of(const struct sites *sites, uint32_t node)
{
	uint32_t site = sites->walk->node_places[node].site;

	return site_step(sites, site)->kind == STEP_SOFT ? site_parent(sites, site) : site;
}

/* What a dead loader shares with the object that keeps it goes when that does. */
static void credit_dead_loader(struct sites *sites, struct map *credited, struct holding holding)
{
	uint32_t loader = holding.holder, keeper = site_parent(sites, holding.site);

	while (loader && site_step(sites, loader)->kind != STEP_DEAD_LOADER)
		loader = site_parent(sites, loader);
	if (loader && keeper && loader != holding.site && site_parent(sites, loader) == keeper &&
	    !(*map_at(credited, holding.node))++)
		sites->all[loader].shared_bytes += walk_sampled_bytes(sites->walk, holding.node);
}

void holders_find(struct sites *sites)
{
	autovec VEC(struct holding) all = { 0 };
	automap struct map credited = { 0 };

	walk_for_each_tallies(tallies, sites->walk) {
		for (size_t i = 0; i < tallies->holdings.cap; i++) {
			uint64_t key = tallies->holdings.entries[i].key;
			uint32_t site = shared_site_of(sites, key >> 32);
			struct holding holding = { site, key >> 32, (uint32_t)key };

			if (!key || !site_is_shared(sites, site))
				continue;
			credit_dead_loader(sites, &credited, holding);
			if (sites->all[site].level == site &&
			    sites->all[site].weight >= sites->all[0].weight / LEAST_SHARE)
				vec_push(&all, holding);
		}
	}
	vec_sort(&all, in_order);
	for (unsigned round = 0; round < ROUNDS; round++) {
		autovec VEC(struct choice) choices = { 0 };

		for (size_t first = 0, end = 1; first < all.len; first = end++) {
			while (end < all.len && all.items[end].site == all.items[first].site)
				end++;
			if (sites->all[all.items[first].site].level == all.items[first].site)
				vec_push(&choices,
					 choose(sites, all.items + first, all.items + end));
		}
		/* Only now, so that the order of the sites does not matter. */
		vec_for_each(choice, &choices) {
			struct site *site = &sites->all[choice->site];

			site->level = choice->level;
			site->has_other_holders = choice->has_others;
			memcpy(site->holders, choice->holders, sizeof(site->holders));
		}
		for (uint32_t i = 1; i < sites->count; i++)
			sites->all[i].level = sites->all[sites->all[i].level].level;
	}
}
