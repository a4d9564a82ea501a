#include "owners/findings.h"

#include "base/text.h"
#include "owners/wording.h"

/* Sites with 2% of the heap are chosen first, and then in what is left those with 0.1%. */
static const unsigned least_shares[] = { 50, 1000 };

#define MAX_OWNERS 100
/* Every JVM has a few megabytes of its own, about which nobody can do anything. */
#define LEAST_JVM_BYTES (16 * MIB)

struct claim {
	uint64_t unclaimed, claimed; /* at and below the site */
	uint32_t finder; /* the chosen site that it belongs to, or 0 */
	bool is_chosen, absorbs, is_absorbed;
};

struct chooser {
	struct sites *sites;
	struct claim *claims;
	VEC(struct finding) findings;
	uint32_t *finding_of; /* by chosen site */
};

/* These have many unrelated things. */
static bool is_mixed(const struct sites *sites, uint32_t site)
{
	enum step_kind kind = site_step(sites, site)->kind;

	return kind == STEP_THREAD || kind == STEP_ROOT || kind == STEP_SHARED_CLASS;
}

/* A leak of threads is one finding, with the little that each has in this field or that. */
static bool absorbs(const struct sites *sites, uint32_t site, const struct claim *claim)
{
	if (site_step(sites, site)->kind == STEP_THREAD && sites->all[site].openings.count > 1)
		return claim->unclaimed > 2 * claim->claimed;
	return claim->unclaimed > claim->claimed && !is_mixed(sites, site);
}

static bool is_worth_naming(const struct sites *sites, uint32_t site, uint64_t bytes)
{
	return sites->all[site].level == site &&
	       (!site_is_jvms_own(sites, site) || bytes >= LEAST_JVM_BYTES);
}

static void choose_sites(struct chooser *c, uint64_t least)
{
	const struct sites *sites = c->sites;

	for (uint32_t i = 0; i < sites->count; i++)
		c->claims[i].unclaimed = c->claims[i].claimed = 0;
	for (uint32_t i = sites->count - 1; i; i--) {
		struct claim *claim = &c->claims[i], *above = &c->claims[site_parent(sites, i)];

		claim->unclaimed += sites->all[i].bytes + sites->all[i].direct_bytes;
		if (!claim->finder && claim->unclaimed >= least &&
		    is_worth_naming(sites, i, claim->unclaimed)) {
			claim->is_chosen = true;
			claim->absorbs = absorbs(sites, i, claim);
		}
		above->claimed += claim->claimed + (claim->is_chosen ? claim->unclaimed : 0);
		above->unclaimed += claim->is_chosen ? 0 : claim->unclaimed;
	}
	for (uint32_t i = 1; i < sites->count; i++) {
		struct claim *claim = &c->claims[i], *above = &c->claims[site_parent(sites, i)];

		claim->is_absorbed = above->absorbs || above->is_absorbed;
		claim->is_chosen &= !claim->is_absorbed;
		claim->finder = claim->is_chosen ? i : above->finder;
	}
}

/* Sites of one field, or of the same holders, are one finding. */
static uint32_t finding_for(struct chooser *c, struct text_map *by_fields, uint32_t index)
{
	const struct site *site = &c->sites->all[index];
	struct finding finding = { 0 };
	autofree char *key = NULL;
	uint64_t *after;

	for (; finding.field_count < MAX_HOLDERS && site->holders[finding.field_count];
	     finding.field_count++)
		finding.fields[finding.field_count] =
			site_step(c->sites, site->holders[finding.field_count])->text;
	if (!finding.field_count)
		finding.fields[finding.field_count++] = site_step(c->sites, index)->text;
	qsort(finding.fields, finding.field_count, sizeof(*finding.fields), compare_texts);
	key = xasprintf("%s\n%s\n%s", finding.fields[0], finding.fields[1] ?: "",
			finding.fields[2] ?: "");
	after = text_map_at(by_fields, key);
	if (!*after) {
		vec_push(&c->findings, finding);
		*after = c->findings.len;
	}
	return *after - 1;
}

static uint64_t weight_of(const struct finding *finding)
{
	return finding->bytes + finding->direct_bytes;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	int order = COMPARE(weight_of(b), weight_of(a));

	for (size_t i = 0; !order && i < MAX_HOLDERS; i++)
		order = strcmp(a->fields[i] ?: "", b->fields[i] ?: "");
	return order;
}

/* What a holder has for itself is mostly the collection of the shared objects. */
static void join_holders(struct chooser *c, const struct text_map *by_fields,
			 const uint64_t *weights)
{
	autofree uint32_t *joined_to = xcalloc(c->findings.len + 1, sizeof(*joined_to));

	for (size_t i = 0; i < c->findings.len; i++) {
		const struct finding *shared = &c->findings.items[i];

		for (size_t f = 0; shared->field_count > 1 && f < shared->field_count; f++) {
			autofree char *key = xasprintf("%s\n\n", shared->fields[f]);
			const uint64_t *after = text_map_find(by_fields, key);
			uint32_t *joined = after ? &joined_to[*after - 1] : NULL;

			if (joined && 2 * weights[*after - 1] < weights[i] &&
			    (!*joined ||
			     (COMPARE(weights[*joined - 1], weights[i]) ?:
				      heaviest_first(shared, &c->findings.items[*joined - 1])) < 0))
				*joined = i + 1;
		}
	}
	for (uint32_t i = 1; i < c->sites->count; i++)
		if (c->claims[i].is_chosen && joined_to[c->finding_of[i]])
			c->finding_of[i] = joined_to[c->finding_of[i]] - 1;
}

static void set_finders(struct chooser *c)
{
	for (uint32_t i = 1; i < c->sites->count; i++)
		c->claims[i].finder =
			c->claims[i].is_chosen ? i : c->claims[site_parent(c->sites, i)].finder;
}

static void group_sites(struct chooser *c)
{
	const struct sites *sites = c->sites;
	autotextmap struct text_map by_fields = { 0 };
	autofree uint64_t *weights = NULL;

	/* A holder that is too small to be chosen still belongs with what it holds. */
	for (uint32_t i = 1; i < sites->count; i++)
		for (size_t h = 0; c->claims[i].is_chosen && h < MAX_HOLDERS; h++)
			c->claims[sites->all[i].holders[h]].is_chosen |=
				sites->all[i].holders[h] &&
				!c->claims[sites->all[i].holders[h]].finder &&
				!is_mixed(sites, sites->all[i].holders[h]);
	set_finders(c);
	for (uint32_t i = 1; i < sites->count; i++)
		if (c->claims[i].is_chosen)
			c->finding_of[i] = finding_for(c, &by_fields, i);
	weights = xcalloc(c->findings.len + 1, sizeof(*weights));
	for (uint32_t i = 1; i < sites->count; i++)
		if (c->claims[i].finder)
			weights[c->finding_of[c->claims[i].finder]] +=
				sites->all[i].bytes + sites->all[i].direct_bytes;
	join_holders(c, &by_fields, weights);
}

/* Afterwards `claimed` is what a site has, with all below it, of its own finding. */
static void sum_findings(struct chooser *c)
{
	const struct sites *sites = c->sites;

	for (uint32_t i = 0; i < sites->count; i++)
		c->claims[i].claimed = 0;
	for (uint32_t i = sites->count - 1; i; i--) {
		const struct site *site = &sites->all[i];
		struct claim *claim = &c->claims[i];
		struct finding *finding;

		if (!claim->finder)
			continue;
		finding = &c->findings.items[c->finding_of[claim->finder]];
		finding->bytes += site->bytes;
		finding->direct_bytes += site->direct_bytes;
		finding->shared_bytes += site_is_shared(sites, claim->finder) ? site->bytes : 0;
		finding->soft_bytes += sites->tree->branches.items[i].is_soft ? site->bytes : 0;
		claim->claimed += site->bytes + site->direct_bytes;
		if (claim->is_chosen)
			vec_push(&finding->parts, (struct finding_part){ i, claim->claimed });
		else
			c->claims[site_parent(sites, i)].claimed += claim->claimed;
	}
}

/* A finding that is not listed falls to the one around it, which has it in the retained tree. */
static void keep_heaviest(struct chooser *c)
{
	vec_sort(&c->findings, heaviest_first);
	for (size_t i = 0; i < c->findings.len; i++) {
		struct finding *finding = &c->findings.items[i];

		vec_for_each(part, &finding->parts) {
			c->claims[part->site].is_chosen = i < MAX_OWNERS;
			c->finding_of[part->site] = i;
		}
		vec_free(&finding->parts);
		finding->bytes = finding->direct_bytes = 0;
		finding->shared_bytes = finding->soft_bytes = 0;
	}
	c->findings.len = MIN(c->findings.len, MAX_OWNERS);
	set_finders(c);
	sum_findings(c);
}

/* The first named site within that has half of a finding; below dead loaders, if those have. */
static void find_inner_sites(struct chooser *c)
{
	const struct sites *sites = c->sites;

	for (uint32_t i = 1; i < sites->count; i++) {
		const struct claim *claim = &c->claims[i];
		enum step_kind kind = site_step(sites, i)->kind;
		struct finding *finding;

		if (!claim->finder || claim->is_chosen ||
		    (kind != STEP_FIELD && kind != STEP_STATIC && kind != STEP_LOCALS &&
		     kind != STEP_THREAD_LOCAL && kind != STEP_DEAD_LOADER))
			continue;
		finding = &c->findings.items[c->finding_of[claim->finder]];
		if (2 * claim->claimed <= weight_of(finding))
			continue;
		if (kind == STEP_DEAD_LOADER) {
			finding->dead_loaders = i;
			finding->inner.site = 0;
		} else if (!finding->inner.site) {
			finding->inner = (struct finding_part){ i, claim->claimed };
		}
	}
}

void findings_list(struct sites *sites, owner_list *owners)
{
	autofree struct claim *claims = xcalloc(sites->count, sizeof(*claims));
	autofree uint32_t *finding_of = xcalloc(sites->count, sizeof(*finding_of));
	struct chooser c = { sites, claims, .finding_of = finding_of };

	for (size_t i = 0; i < ARRAY_SIZE(least_shares); i++)
		choose_sites(&c, sites->all[0].weight / least_shares[i] + 1);
	group_sites(&c);
	sum_findings(&c);
	keep_heaviest(&c);
	find_inner_sites(&c);
	vec_sort(&c.findings, heaviest_first);
	/* Those with no weight come last. */
	vec_for_each(finding, &c.findings)
		vec_for_each(part, &finding->parts)
			sites->all[part->site].owner =
				weight_of(finding) ? finding - c.findings.items + 1 : 0;
	vec_for_each(finding, &c.findings) {
		if (weight_of(finding))
			vec_push(owners, wording_of(sites, finding));
		vec_free(&finding->parts);
	}
	vec_free(&c.findings);
}
