#include "model/owner_keys.h"

#include "base/text.h"
#include "model/names.h"

struct matcher {
	struct owner_keys *out;
	const struct capture *const *captures;
	struct text_map by_fields; /* all fields of a key -> key + 1 */
	struct text_map by_frame; /* one field, or a shared frame -> index + 1 into `relatives` */
	struct map nests; /* the pairs of keys of which one is an owner below the other */
	uint32_t *of_owner[NR_SIDES]; /* the key of each owner */
};

static char *stable_frame(const char *frame)
{
	char *stable = frame_is_thread(frame) ? thread_group_key(frame) : xstrdup(frame);

	name_drop_serials(stable);
	return stable;
}

static char *stable_fields(const text_list *fields)
{
	text_list stable = { 0 };
	char *joined;

	vec_for_each(field, fields)
		vec_push(&stable, stable_frame(*field));
	vec_sort(&stable, compare_texts);
	joined = text_list_join(&stable, "\n");
	text_list_free(&stable);
	return joined;
}

static void relate(struct matcher *matcher, const char *frame, uint32_t key)
{
	autofree char *stable = stable_frame(frame);
	uint64_t *after = text_map_at(&matcher->by_frame, stable);
	key_list *keys;

	if (!*after) {
		vec_push(&matcher->out->relatives, (key_list){ 0 });
		*after = matcher->out->relatives.len;
	}
	keys = &matcher->out->relatives.items[*after - 1];
	if (!keys->len || *vec_last(keys) != key)
		vec_push(keys, key);
}

static void add_keys(struct matcher *matcher, int side)
{
	const owner_list *owners = &matcher->captures[side]->owners;
	struct owner_keys *out = matcher->out;

	matcher->of_owner[side] = xcalloc(owners->len, sizeof(uint32_t));
	vec_for_each(owner, owners) {
		autofree char *fields = stable_fields(&owner->fields);
		uint64_t *after = text_map_at(&matcher->by_fields, fields);
		struct owner_key *key;

		if (!*after) {
			vec_push(&out->keys, (struct owner_key){ .outer = NO_INDEX });
			*after = out->keys.len;
			vec_for_each(field, &owner->fields)
				relate(matcher, *field, *after - 1);
		}
		key = &out->keys.items[*after - 1];
		key->owners[side] = key->owners[side] ?: owner;
		matcher->of_owner[side][owner - owners->items] = *after - 1;
	}
}

/* The key of that field alone; else the first that has it among others; else NO_INDEX. */
static uint32_t key_of_field(const struct matcher *matcher, const char *field)
{
	autofree char *stable = stable_frame(field);
	const uint64_t *after = text_map_find(&matcher->by_fields, stable);

	if (after)
		return *after - 1;
	after = text_map_find(&matcher->by_frame, stable);
	return after ? matcher->out->relatives.items[*after - 1].items[0] : NO_INDEX;
}

/* The key that a node's frame or its holders name, whether or not it is marked as an owner. */
static uint32_t key_named(const struct matcher *matcher, const struct capture_path *node)
{
	autofree char *holders = stable_fields(&node->holders);
	const uint64_t *after =
		node->holders.len ? text_map_find(&matcher->by_fields, holders) : NULL;
	uint32_t key;

	if (node->class != NO_INDEX)
		return NO_INDEX;
	key = after ? *after - 1 : key_of_field(matcher, node->frame);
	for (size_t i = 0; i < node->holders.len && key == NO_INDEX; i++)
		key = key_of_field(matcher, node->holders.items[i]);
	return key;
}

static uint64_t nest_of(uint32_t outer, uint32_t inner)
{
	return (uint64_t)(outer + 1) << 32 | inner;
}

/* Gives each node the key that it names itself, and notes which keys lie below which. */
static void name_nodes(struct matcher *matcher, int side)
{
	const path_tree *tree = &matcher->captures[side]->retained;
	struct node_place *places = xcalloc(tree->len, sizeof(*places));

	matcher->out->places[side] = places;
	for (size_t i = 0; i < tree->len; i++) {
		const struct capture_path *node = &tree->items[i];

		places[i].change = node->owner ? matcher->of_owner[side][node->owner - 1] :
						 key_named(matcher, node);
		if (!node->owner)
			continue;
		for (uint32_t at = node->parent; at != NO_INDEX; at = tree->items[at].parent)
			if (places[at].change != NO_INDEX)
				*map_at(&matcher->nests,
					nest_of(places[at].change, places[i].change)) = 1;
	}
}

/*
 * A field can be an owner in one place and a mere part of another owner elsewhere. So within an
 * owner, a node starts a key only if one of the captures has that key as an owner there.
 */
static void place_nodes(struct matcher *matcher, int side)
{
	const path_tree *tree = &matcher->captures[side]->retained;
	struct node_place *places = matcher->out->places[side];

	for (size_t i = 0; i < tree->len; i++) {
		const struct capture_path *node = &tree->items[i];
		uint32_t outer = node->parent == NO_INDEX ? NO_INDEX : places[node->parent].change;
		uint32_t named = places[i].change;
		struct owner_key *key;

		places[i].is_top = named != NO_INDEX && named != outer &&
				   (node->owner || outer == NO_INDEX ||
				    map_find(&matcher->nests, nest_of(outer, named)));
		places[i].change = places[i].is_top ? named : outer;
		if (places[i].change == NO_INDEX)
			continue;
		key = &matcher->out->keys.items[places[i].change];
		key->figures[side].instances += node->instances;
		key->figures[side].bytes += node->bytes;
		key->figures[side].native_bytes += node->buffer_bytes[BUFFER_DIRECT];
		if (places[i].is_top && !node->owner && outer != NO_INDEX)
			key->outer = outer;
	}
}

/* The holders that are named for shared objects can differ from one capture to the next. */
static void relate_shared(struct matcher *matcher, int side)
{
	vec_for_each(node, &matcher->captures[side]->retained)
		if (node->owner && frame_is_shared(node->frame))
			relate(matcher, node->frame, matcher->of_owner[side][node->owner - 1]);
}

struct owner_keys owner_keys_of(const struct capture *const captures[NR_SIDES])
{
	struct owner_keys keys = { 0 };
	struct matcher matcher = { &keys, captures };
	void (*const steps[])(struct matcher *, int) = { add_keys, relate_shared, name_nodes,
							 place_nodes };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		for (int side = 0; side < NR_SIDES; side++)
			steps[i](&matcher, side);
	text_map_free(&matcher.by_fields);
	text_map_free(&matcher.by_frame);
	map_free(&matcher.nests);
	for (int side = 0; side < NR_SIDES; side++)
		free(matcher.of_owner[side]);
	return keys;
}

void owner_keys_free(struct owner_keys *keys)
{
	vec_for_each(relatives, &keys->relatives)
		vec_free(relatives);
	vec_free(&keys->relatives);
	vec_free(&keys->keys);
}
