#include "waste/findings.h"

#include "base/text.h"

#define MAX_LISTED 500
/* A finding is listed from the larger of these on. */
#define LEAST_BYTES KIB
#define LEAST_PARTS_OF_HEAP 100000

uint32_t findings_blame_of_site(const struct sites *sites, uint32_t site)
{
	while (site && site_step(sites, site)->kind == STEP_SOFT)
		site = site_parent(sites, site);
	if (!site || site_is_jvms_own(sites, site) ||
	    text_starts_with(site_step(sites, site)->text, "java.lang.Class."))
		return 0;
	return site_is_shared(sites, site) ? BLAME_SHARED | site :
					     sites->tree->branches.items[site].step;
}

uint32_t waste_findings_at(struct waste_findings *findings, enum waste_kind kind, uint32_t blame,
			   uint32_t class)
{
	uint64_t *after =
		map_at(&findings->by_key,
		       (uint64_t)blame << 32 | (uint32_t)((class + 1) * NR_WASTE_KINDS + kind));

	if (!*after) {
		vec_push(&findings->all, (struct waste_finding){ kind, blame, class });
		*after = findings->all.len;
	}
	return *after;
}

static void add_field(text_list *fields, const char *text)
{
	vec_for_each(field, fields)
		if (!strcmp(*field, text))
			return;
	vec_push(fields, xstrdup(text));
}

/* A shared site goes by its holders, if they are all known. */
static void add_fields(const struct sites *sites, uint32_t blame, text_list *fields)
{
	const struct site *site = blame & BLAME_SHARED ? &sites->all[blame & ~BLAME_SHARED] : NULL;

	if (!site)
		return add_field(fields, sites->tree->steps->all.items[blame].text);
	if (!site->holders[0] || site->has_other_holders)
		return add_field(fields, site_step(sites, blame & ~BLAME_SHARED)->text);
	for (size_t i = 0; i < MAX_HOLDERS && site->holders[i]; i++)
		add_field(fields, site_step(sites, site->holders[i])->text);
	vec_sort(fields, compare_texts);
}

struct entry {
	struct waste waste;
	struct waste_example example;
	const struct waste_finding *most_copied;
};

static struct waste waste_of(const struct sites *sites, const struct waste_finding *finding)
{
	struct waste waste = { finding->kind, .bytes_alone = finding->bytes_alone };

	if (finding->blame)
		add_fields(sites, finding->blame, &waste.fields);
	vec_for_each(blame, &finding->more_blames)
		add_fields(sites, *blame, &waste.fields);
	if (finding->class != NO_INDEX)
		waste.class_name = xstrdup(sites->tree->steps->classes[finding->class].name);
	return waste;
}

static char *key_of(const struct waste *waste)
{
	autofree char *fields = text_list_join(&waste->fields, "\n");

	return xasprintf("%d %s\n%s", waste->kind, waste->class_name ?: "", fields);
}

static int largest_first(const void *left, const void *right)
{
	const struct waste *a = left, *b = right;
	autofree char *first = a->bytes == b->bytes ? key_of(a) : NULL;
	autofree char *second = first ? key_of(b) : NULL;

	return first ? strcmp(first, second) : COMPARE(b->bytes, a->bytes);
}

static void merge(struct entry *entry, const struct waste_finding *finding)
{
	entry->waste.objects += finding->objects;
	entry->waste.bytes += finding->bytes;
	if (finding->example.copies > entry->example.copies)
		entry->example = finding->example;
	if (finding->copied_objects > entry->most_copied->copied_objects)
		entry->most_copied = finding;
}

static void name_copied_field(const struct sites *sites, struct entry *entry)
{
	autotexts text_list fields = { 0 };

	if (2 * entry->most_copied->copied_objects <= entry->waste.objects)
		return;
	add_fields(sites, entry->most_copied->copied_blame, &fields);
	if (strcmp(fields.items[0], entry->waste.fields.items[0]) != 0)
		entry->waste.copied_field = xstrdup(fields.items[0]);
}

/* Findings of the same words are one, as where two class loaders have the same class. */
void waste_findings_list(const struct waste_findings *findings, struct waste_list *list,
			 waste_examples *examples)
{
	const struct sites *sites = findings->sites;
	uint64_t least =
		MAX(sites->walk->places->nodes->all.items[ROOT_NODE].bytes / LEAST_PARTS_OF_HEAP,
		    LEAST_BYTES);
	autotextmap struct text_map by_words = { 0 };
	autovec VEC(struct entry) entries = { 0 };

	vec_for_each(finding, &findings->all) {
		struct waste waste = waste_of(sites, finding);
		autofree char *key = key_of(&waste);
		uint64_t *after = text_map_at(&by_words, key);

		if (*after && entries.len) {
			waste_free(&waste);
		} else {
			vec_push(&entries, (struct entry){ waste, .most_copied = finding });
			*after = entries.len;
		}
		merge(&entries.items[*after - 1], finding);
	}
	vec_sort(&entries, largest_first);
	list->is_present = true;
	vec_for_each(entry, &entries) {
		if (entry->waste.bytes < least || list->all.len == MAX_LISTED) {
			waste_free(&entry->waste);
			continue;
		}
		name_copied_field(sites, entry);
		vec_push(&list->all, entry->waste);
		vec_push(examples, entry->example);
	}
}

void waste_findings_free(struct waste_findings *findings)
{
	vec_for_each(finding, &findings->all)
		vec_free(&finding->more_blames);
	vec_free(&findings->all);
	map_free(&findings->by_key);
}
