#include "owners/sites.h"

/* Sites with less of the heap get no entries. They can be no owners. */
#define LEAST_SHARE 20000
/* With so many more objects of their class in a site, its elements are only the heads of those. */
#define MANY_PER_HEAD 8

/* Objects of one class in one site: its own, or the elements of its collections. */
struct share {
	uint32_t site, kind, class;
	struct amount amount;
	uint64_t largest_bytes; /* of an element */
};

typedef VEC(struct share) share_list;

static void add_tally(const struct sites *sites, const struct tally *tally)
{
	const struct branch *paths = sites->walk->places->paths.branches.items;
	struct site *site = &sites->all[tally->place.site];
	const struct openings *more = &tally->openings;
	struct openings *sum = &site->openings;

	site->bytes += tally_amount(tally).bytes;
	site->direct_bytes += tally->buffer_bytes[BUFFER_DIRECT];
	if (more->count &&
	    (!sum->count ||
	     (COMPARE(more->largest_bytes, sum->largest_bytes)	     ?:
		      COMPARE(sum->largest_node, more->largest_node) ?:
		      COMPARE(paths[tally->place.path].hash, paths[site->path].hash)) > 0)) {
		sum->largest_bytes = more->largest_bytes;
		sum->largest_node = more->largest_node;
		site->path = tally->place.path;
		site->class = tally->class;
	}
	sum->count += more->count;
	sum->repeats += more->repeats;
}

static int by_site(const void *left, const void *right, void *graph)
{
	const struct graph_class *classes = ((const struct graph *)graph)->classes.items;
	const struct share *a = left, *b = right;

	return COMPARE(a->site, b->site)	 ?:
		       COMPARE(a->kind, b->kind) ?:
		       strcmp(classes[a->class].name, classes[b->class].name);
}

static void list_shares(const struct sites *sites, share_list *shares)
{
	struct graph *graph = sites->walk->places->nodes->graph;
	uint64_t least = sites->all[0].weight / LEAST_SHARE;
	size_t kept = 0;

	walk_for_each_tallies(tallies, sites->walk) {
		vec_for_each(tally, &tallies->all)
			if (sites->all[(*tally)->place.site].weight > least &&
			    tally_amount(*tally).bytes)
				vec_push(shares,
					 (struct share){
						 (*tally)->place.site, ELEMENT_NONE,
						 graph->classes.items[(*tally)->class].counted_as,
						 tally_amount(*tally) });
		vec_for_each(elements, &tallies->elements)
			if (sites->all[(*elements)->site].weight > least)
				vec_push(shares, (struct share){ (*elements)->site,
								 (*elements)->kind,
								 (*elements)->class,
								 { (*elements)->count },
								 (*elements)->largest_bytes });
	}
	if (shares->len)
		qsort_r(shares->items, shares->len, sizeof(*shares->items), by_site, graph);
	vec_for_each(share, shares) {
		struct share *last = kept ? &shares->items[kept - 1] : NULL;

		if (last && !by_site(last, share, graph)) {
			last->amount.instances += share->amount.instances;
			last->amount.bytes += share->amount.bytes;
			last->largest_bytes = MAX(last->largest_bytes, share->largest_bytes);
		} else {
			shares->items[kept++] = *share;
		}
	}
	shares->len = kept;
}

/* A set is a map whose values are all one placeholder. */
static bool is_placeholder(const struct steps *steps, uint32_t class)
{
	return !strcmp(steps->classes[class].name, "java.lang.Object") ||
	       !strcmp(steps->classes[class].name, "java.lang.Boolean");
}

/* An object that is no internal is a better answer than a larger one that is. */
static uint64_t rank_of(const struct steps *steps, const struct share *share)
{
	return share->kind ?
		       share->amount.instances :
		       share->amount.bytes +
			       ((uint64_t)(steps->classes[share->class].role <= ROLE_VALUE) << 62);
}

static void count_beyond_heads(struct site *site, const struct share *share,
			       const struct share *end)
{
	for (; share < end && share->kind == ELEMENT_NONE; share++) {
		if (share->class != site->entry_class ||
		    share->amount.instances < MANY_PER_HEAD * site->entries)
			continue;
		site->entries = share->amount.instances;
		site->largest_entry_bytes = 0;
	}
}

static void find_entries(const struct steps *steps, struct site *site, const struct share *share,
			 const struct share *end)
{
	const struct share *best[NR_ELEMENT_KINDS] = { 0 };
	uint64_t counts[NR_ELEMENT_KINDS] = { 0 };
	enum element_kind kind;

	for (; share < end; share++) {
		const struct share *rival = best[share->kind];

		counts[share->kind] += share->amount.instances;
		site->largest_entry_bytes = MAX(site->largest_entry_bytes, share->largest_bytes);
		if (!rival || rank_of(steps, share) > rank_of(steps, rival))
			best[share->kind] = share;
	}
	kind = counts[ELEMENT_OF_ARRAY] > counts[ELEMENT_VALUE] ? ELEMENT_OF_ARRAY : ELEMENT_VALUE;
	if (best[ELEMENT_KEY] && (2 * counts[kind] < counts[ELEMENT_KEY] || !best[kind] ||
				  is_placeholder(steps, best[kind]->class)))
		kind = ELEMENT_KEY;
	site->has_collection = counts[kind];
	if (!site->has_collection)
		kind = ELEMENT_NONE;
	if (!best[kind] ||
	    (!site->has_collection && steps->classes[site->class].role == ROLE_COLLECTION))
		return;
	site->entries = site->has_collection ? counts[kind] : best[kind]->amount.instances;
	site->entry_class = best[kind]->class;
	if (kind == ELEMENT_OF_ARRAY && steps->classes[site->class].role == ROLE_COLLECTION &&
	    library_has_keys_beside_values(steps->classes[site->class].name))
		site->entries = howmany(site->entries, 2);
}

/* In a list or a tree of the application's own, the entries are all its nodes. */
static void count_linked_entries(const struct sites *sites)
{
	for (uint32_t i = sites->count - 1; i; i--) {
		const struct site *site = &sites->all[i];
		struct site *above = &sites->all[site_parent(sites, i)];

		if (!site_step(sites, i)->is_link || site->has_collection ||
		    site->entry_class != above->entry_class)
			continue;
		above->entries += site->entries;
		above->largest_entry_bytes = 0;
	}
}

/* The nodes of a linked map that changed during the reading have no one holder within it. */
static void count_shared_nodes(const struct sites *sites)
{
	const struct steps *steps = sites->tree->steps;

	for (uint32_t i = sites->count - 1; i; i--) {
		const struct site *site = &sites->all[i];
		struct site *above = &sites->all[site_parent(sites, i)];

		if (!site_is_shared(sites, i) || !site->has_collection || !above->openings.count ||
		    steps->classes[site_step(sites, i)->class].role != ROLE_PART ||
		    (above->entries && above->entry_class != site->entry_class) ||
		    (!above->has_collection &&
		     steps->classes[above->class].role != ROLE_COLLECTION))
			continue;
		above->entries += site->entries;
		above->entry_class = site->entry_class;
		above->has_collection = true;
	}
}

int sites_sum(const struct walk *walk, struct sites *sites)
{
	const struct tree *tree = &walk->places->sites;
	autovec share_list shares = { 0 };

	*sites = (struct sites){ walk, tree, .count = tree->branches.len };
	arena_new(&walk->places->nodes->graph->arena, sites->all, sites->count);
	walk_for_each_tallies(tallies, walk)
		vec_for_each(tally, &tallies->all)
			add_tally(sites, *tally);
	for (uint32_t i = sites->count; i--;) {
		struct site *site = &sites->all[i];

		site->entry_class = NO_INDEX;
		site->weight += site->bytes + site->direct_bytes;
		if (i)
			sites->all[site_parent(sites, i)].weight += site->weight;
	}
	list_shares(sites, &shares);
	for (size_t first = 0, end = 1; first < shares.len; first = end++) {
		struct site *site;

		while (end < shares.len && shares.items[end].site == shares.items[first].site)
			end++;
		site = &sites->all[shares.items[first].site];
		find_entries(tree->steps, site, shares.items + first, shares.items + end);
		if (site->has_collection &&
		    tree->steps->classes[site->entry_class].role == ROLE_APPLICATION)
			count_beyond_heads(site, shares.items + first, shares.items + end);
	}
	count_linked_entries(sites);
	count_shared_nodes(sites);
	return 0;
}

void sites_free(struct sites *sites)
{
	if (sites->walk)
		arena_free(&sites->walk->places->nodes->graph->arena, sites->all);
}

static bool is_next_owner_below(const struct sites *sites, uint32_t site, uint32_t above)
{
	if (!sites->all[site].owner || sites->all[site].owner == sites->all[above].owner)
		return false;
	do
		site = site_parent(sites, site);
	while (site && site != above && !sites->all[site].owner);
	return site == above;
}

struct thread_part sites_largest_thread(const struct sites *sites, uint32_t site)
{
	const struct threads *threads = &sites->walk->places->threads;
	uint32_t member = threads_dominating(threads, sites->all[site].openings.largest_node);
	size_t count = threads->nodes->graph->thread_names.len;
	autofree uint64_t *taken = xcalloc(count + 1, sizeof(*taken));
	struct thread_part best = { NO_INDEX };
	uint64_t unplaced = 0; /* only the largest instance of a site has a known thread */

	for (uint32_t i = 1; i < sites->count; i++) {
		const struct site *below = &sites->all[i];

		if (!is_next_owner_below(sites, i, site))
			continue;
		taken[MIN(threads_dominating(threads, below->openings.largest_node), count)] +=
			below->openings.largest_bytes;
		unplaced += below->weight - MIN(below->weight, below->openings.largest_bytes);
	}
	for (uint32_t i = 0; member != NO_INDEX && i < count; i++) {
		uint64_t left = threads->all[i].bytes - MIN(threads->all[i].bytes, taken[i]);

		if (threads->all[i].group == threads->all[member].group && left > best.bytes)
			best = (struct thread_part){ i, left, left > taken[i] };
	}
	if (member != NO_INDEX && threads_group_of(threads, member)->count > 1 &&
	    unplaced > best.bytes / 2)
		best.thread = NO_INDEX;
	return best;
}

bool site_is_jvms_own(const struct sites *sites, uint32_t site)
{
	const struct graph_field *fields = sites->tree->steps->graph->fields.items;
	const char *text = site_step(sites, site)->text;

	return !strcmp(text, fields[LASTING_CLASS_FIELD].name) ||
	       !strcmp(text, fields[VM_FIELD].name);
}
