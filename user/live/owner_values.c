#include "live/owner_values.h"

#include "heap/values.h"
#include "model/names.h"
#include "model/secrets.h"

#define MAX_OWNERS 20
#define MAX_OBJECTS 200
#define VALUES_OF_EXAMPLE 4
/* A value that all the examples have tells none of them from the others. */
#define COST_COMMON 20
enum { COST_KEY = -20 };
enum { TAG_KEY, TAG_OWN };

struct example_reader {
	const struct locator *locator;
	const struct sites *sites;
	const struct capture_owner *owner;
	bool is_entry;
};

static bool is_secret(const struct capture_owner *owner)
{
	vec_for_each(field, &owner->fields)
		if (name_is_secret(strrchr(*field, '.') ?: ""))
			return true;
	return false;
}

/* A static field has no instance to ask, so what it holds stands in. */
static object_ref described_object(const struct example_reader *r, const struct example *example)
{
	const struct graph *graph = r->locator->nodes->graph;

	return r->is_entry || example->holder == NO_OBJECT ||
			       graph_class_of(graph, example->holder)->kind != CLASS_INSTANCE ?
		       example->object :
		       example->holder;
}

/* Returns 1 if the entry has a key that is named like a secret. */
static int start_at_key(const struct example_reader *r, const struct example *example,
			struct value_search *search)
{
	struct heap_object part, key;
	autofree char *text = NULL;
	int ret = example->holder == NO_OBJECT ||
				  graph_class_of(r->locator->nodes->graph, example->holder)->kind !=
					  CLASS_INSTANCE ?
			  0 :
			  r->locator->find(r->locator, example->node, example->holder, &part);

	ret = ret <= 0 ? ret : heap_follow_field(search->objects, part, "key", &key);
	if (ret <= 0)
		return unless_missing(ret);
	values_start_at(search, key.address, "key", COST_KEY, TAG_KEY, is_secret(r->owner));
	ret = heap_read_string(search->objects, key, MAX_VALUE_CHARS, &text);
	return ret == -EBUSY ? ret : text && name_is_secret(text);
}

static int search_example(const struct example_reader *r, const struct example *example,
			  struct value_search *search)
{
	object_ref object = described_object(r, example);
	int has_secret_key = r->is_entry ? start_at_key(r, example, search) : 0, ret;
	struct heap_object found;

	TRY(has_secret_key);
	ret = r->locator->find(r->locator, example->node, object, &found);
	if (ret > 0)
		values_start_at(search, found.address, "", 0, TAG_OWN,
				has_secret_key ||
					(object == example->object && is_secret(r->owner)));
	return ret < 0 ? ret : values_find(search, MAX_OBJECTS);
}

static bool has_value(const struct value_search *search, const struct heap_value *value)
{
	vec_for_each(found, &search->found)
		if (!strcmp(found->value.name, value->name) &&
		    !strcmp(found->value.text, value->text))
			return true;
	return false;
}

static int by_cost(const void *left, const void *right)
{
	const struct found_value *a = left, *b = right;

	return COMPARE(a->cost, b->cost) ?: strcmp(a->value.name, b->value.name);
}

static void prefer_differences(struct value_search *searches, size_t count)
{
	for (size_t i = 0; count > 1 && i < count; i++) {
		vec_for_each(found, &searches[i].found) {
			size_t others = 0;

			for (size_t other = 0; other < count; other++)
				others += has_value(&searches[other], &found->value);
			found->cost += others == count ? COST_COMMON : 0;
		}
		vec_sort(&searches[i].found, by_cost);
	}
}

static void add_example(const struct example_reader *r, const struct example *example,
			const struct value_search *search, example_list *examples)
{
	const struct graph_class *class =
		graph_class_of(r->locator->nodes->graph, described_object(r, example));
	struct owner_example added = { r->is_entry, NULL, example->bytes };

	if (!search->found.len)
		return;
	added.class_name =
		class_display_name(r->locator->nodes->graph->classes.items[class->counted_as].name);
	for (size_t i = 0; i < MIN(search->found.len, VALUES_OF_EXAMPLE); i++)
		vec_push(&added.values, heap_value_copy(&search->found.items[i].value));
	vec_push(examples, added);
}

static int read_set(const struct example_reader *r, const struct example_set *set,
		    text_list *secrets, example_list *examples)
{
	struct value_search searches[EXAMPLES] = { 0 };
	size_t count = 0;
	int ret = 0;

	while (ret >= 0 && count < EXAMPLES && set->largest[count].bytes) {
		value_search_free(&searches[count]);
		searches[count] = (struct value_search){ r->locator->objects, secrets };
		ret = r->locator->must_repeat(
			r->locator, search_example(r, &set->largest[count], &searches[count]));
		count += !ret;
	}
	prefer_differences(searches, count);
	for (size_t i = 0; i < EXAMPLES; i++) {
		if (i < count)
			add_example(r, &set->largest[i], &searches[i], examples);
		value_search_free(&searches[i]);
	}
	return ret;
}

/* For each owner, its instances and then its entries. */
static void gather(const struct sites *sites, const owner_list *owners,
		   struct example_set (*sets)[2])
{
	autofree uint32_t *owner_of = xcalloc(sites->count, sizeof(*owner_of));

	for (uint32_t i = 1; i < sites->count; i++)
		owner_of[i] = sites->all[i].owner ?: owner_of[site_parent(sites, i)];
	walk_for_each_tallies(tallies, sites->walk) {
		vec_for_each(set, &tallies->examples.sets) {
			bool is_entry = set->entry_class != NO_INDEX;
			uint32_t owner =
				is_entry ? owner_of[set->site] : sites->all[set->site].owner;

			if (!owner || owner > MAX_OWNERS ||
			    owners->items[owner - 1].kind == OWNER_THREAD ||
			    (is_entry &&
			     strcmp(owners->items[owner - 1].entry_class ?: "",
				    sites->tree->steps->classes[set->entry_class].name) != 0))
				continue;
			for (size_t i = 0; i < EXAMPLES; i++)
				example_set_add(&sets[owner - 1][is_entry], set->largest[i]);
		}
	}
}

int owner_values_read(const struct locator *locator, const struct sites *sites,
		      struct capture *capture, text_list *secrets)
{
	struct example_set sets[MAX_OWNERS][2] = { 0 };

	gather(sites, &capture->owners, sets);
	for (size_t i = 0; i < MIN(capture->owners.len, MAX_OWNERS); i++) {
		struct capture_owner *owner = &capture->owners.items[i];

		for (size_t is_entry = 0; is_entry < 2; is_entry++)
			TRY(read_set(&(struct example_reader){ locator, sites, owner, is_entry },
				     &sets[i][is_entry], secrets, &owner->examples));
	}
	return 0;
}

void capture_scrub(struct capture *capture, const text_list *secrets)
{
	vec_for_each(owner, &capture->owners) {
		values_scrub(&owner->stack.frame.values, secrets);
		vec_for_each(example, &owner->examples)
			values_scrub(&example->values, secrets);
	}
	vec_for_each(waste, &capture->waste.all) {
		if (waste->example && text_has_secret(waste->example, secrets)) {
			free(waste->example);
			waste->example = NULL;
		}
	}
	vec_for_each(thread, &capture->threads)
		vec_for_each(frame, &thread->frames)
			values_scrub(&frame->values, secrets);
}
