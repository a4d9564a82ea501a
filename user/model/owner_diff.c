#include "model/owner_diff.h"

#include "base/text.h"
#include "model/names.h"
#include "model/owner_keys.h"

/*
 * A change is noise below this part of the heap, and below NOISE_BYTES unless that is much. A tree
 * may leave out a thousandth, so an owner of about that size can seem to come and go.
 */
#define NOISE_PARTS 500
#define NOISE_BYTES (64 * KIB)
#define SMALL_HEAP_NOISE_PARTS 20

/* Keys that turn out to be one owner are joined. */
struct joiner {
	struct owner_key *keys;
	uint32_t *joined_to; /* by key; itself, unless its figures have gone to another */
	int64_t least_bytes;
};

static uint32_t leader_of(const struct joiner *joiner, uint32_t key)
{
	while (joiner->joined_to[key] != key)
		key = joiner->joined_to[key];
	return key;
}

static int64_t size_of(const struct owner_key *key, int side)
{
	return (int64_t)(key->figures[side].bytes + key->figures[side].native_bytes);
}

static int64_t growth_of(const struct owner_key *key)
{
	return size_of(key, SIDE_AFTER) - size_of(key, SIDE_BEFORE);
}

static void join(struct joiner *joiner, uint32_t leader, uint32_t other)
{
	for (int side = 0; side < NR_SIDES; side++) {
		struct owner_figures *to = &joiner->keys[leader].figures[side];
		const struct owner_figures *from = &joiner->keys[other].figures[side];

		to->instances += from->instances;
		to->bytes += from->bytes;
		to->native_bytes += from->native_bytes;
	}
	joiner->joined_to[other] = leader;
}

/*
 * One capture may name a cache, and the other the field within it that has most of its bytes. They
 * go by the later name.
 */
static void join_levels(struct joiner *joiner, uint32_t inner)
{
	const struct owner_key *key = &joiner->keys[inner], *outer;
	int side = key->owners[SIDE_BEFORE] ? SIDE_AFTER : SIDE_BEFORE; /* has only the outer */

	if (key->outer == NO_INDEX || key->owners[side])
		return;
	outer = &joiner->keys[key->outer];
	if (outer->owners[!side] || size_of(key, side) < size_of(outer, side) ||
	    joiner->joined_to[inner] != inner || joiner->joined_to[key->outer] != key->outer)
		return;
	if (side == SIDE_AFTER)
		join(joiner, key->outer, inner);
	else
		join(joiner, inner, key->outer);
}

/* Whether the two go by the name of the first: it has changed far more, or else is the larger. */
static bool leads(const struct owner_key *one, const struct owner_key *other)
{
	int64_t ours = llabs(growth_of(one)), theirs = llabs(growth_of(other));

	if (ours > 2 * theirs || theirs > 2 * ours)
		return ours > theirs;
	return MAX(size_of(one, SIDE_BEFORE), size_of(one, SIDE_AFTER)) >=
	       MAX(size_of(other, SIDE_BEFORE), size_of(other, SIDE_AFTER));
}

/*
 * Bytes move between a field's own memory and what it shares, as when a query holds a table's rows
 * for a while. If one of the relatives grew and one shrank, joins them and returns true.
 */
static bool join_a_move(struct joiner *joiner, const key_list *relatives)
{
	const struct owner_key *keys = joiner->keys;
	uint32_t grew = leader_of(joiner, relatives->items[0]), shrank = grew;

	vec_for_each(relative, relatives) {
		uint32_t key = leader_of(joiner, *relative);

		if (growth_of(&keys[key]) > growth_of(&keys[grew]))
			grew = key;
		if (growth_of(&keys[key]) < growth_of(&keys[shrank]))
			shrank = key;
	}
	if (2 * MIN(growth_of(&keys[grew]), -growth_of(&keys[shrank])) < joiner->least_bytes)
		return false;
	if (leads(&keys[grew], &keys[shrank]))
		join(joiner, grew, shrank);
	else
		join(joiner, shrank, grew);
	return true;
}

static struct owner_change change_of(const struct owner_key *key, int64_t least_bytes)
{
	struct owner_change change = { NULL, key->owners[SIDE_BEFORE], key->owners[SIDE_AFTER],
				       key->figures[SIDE_BEFORE], key->figures[SIDE_AFTER] };

	change.name = text_printable(owner_of_change(&change)->name);
	name_drop_serials(change.name);
	change.has_changed = owner_movement(&change) >= (uint64_t)least_bytes;
	return change;
}

struct ranked {
	struct owner_change change;
	uint32_t key;
};

static int largest_change_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(owner_movement(&b->change), owner_movement(&a->change)) ?:
		       COMPARE(a->key, b->key);
}

/* Returns the index of each key's change, for the caller to free. */
static uint32_t *list_changes(const struct joiner *joiner, size_t count, struct owner_diff *owners)
{
	uint32_t *change_of_key = xcalloc(count, sizeof(*change_of_key));
	autovec VEC(struct ranked) all = { 0 };

	for (uint32_t key = 0; key < count; key++)
		if (joiner->joined_to[key] == key)
			vec_push(&all,
				 (struct ranked){
					 change_of(&joiner->keys[key], joiner->least_bytes), key });
	vec_sort(&all, largest_change_first);
	vec_for_each(ranked, &all) {
		change_of_key[ranked->key] = owners->changes.len;
		vec_push(&owners->changes, ranked->change);
	}
	for (uint32_t key = 0; key < count; key++)
		change_of_key[key] = change_of_key[leader_of(joiner, key)];
	return change_of_key;
}

static uint64_t noise_of(const struct diff *diff)
{
	uint64_t heap = MAX(diff->before.bytes, diff->after.bytes);

	return MAX(heap / NOISE_PARTS, MIN(NOISE_BYTES, heap / SMALL_HEAP_NOISE_PARTS)) ?: 1;
}

struct owner_diff owner_diff_of(const struct diff *diff)
{
	const struct capture *captures[NR_SIDES] = { diff->before.capture, diff->after.capture };
	struct owner_keys keys = owner_keys_of(captures);
	struct owner_diff owners = { .least_bytes = noise_of(diff),
				     .before_places = keys.places[SIDE_BEFORE],
				     .after_places = keys.places[SIDE_AFTER] };
	autofree uint32_t *joined_to = xcalloc(keys.keys.len, sizeof(*joined_to));
	struct joiner joiner = { keys.keys.items, joined_to, (int64_t)owners.least_bytes };
	autofree uint32_t *change_of_key = NULL;

	for (uint32_t key = 0; key < keys.keys.len; key++)
		joined_to[key] = key;
	for (uint32_t key = 0; key < keys.keys.len; key++)
		join_levels(&joiner, key);
	vec_for_each(relatives, &keys.relatives)
		while (join_a_move(&joiner, relatives))
			continue;
	change_of_key = list_changes(&joiner, keys.keys.len, &owners);
	for (int side = 0; side < NR_SIDES; side++) {
		struct node_place *places = keys.places[side];

		for (size_t i = 0; i < captures[side]->retained.len; i++)
			if (places[i].change != NO_INDEX)
				places[i].change = change_of_key[places[i].change];
	}
	owner_keys_free(&keys);
	return owners;
}

void owner_diff_free(struct owner_diff *owners)
{
	vec_for_each(change, &owners->changes)
		free(change->name);
	vec_free(&owners->changes);
	free(owners->before_places);
	free(owners->after_places);
}
