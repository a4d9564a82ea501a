/* Gives the owners of two captures one set of keys, and each node of their trees to one key. */
#pragma once

#include "base/text_map.h"
#include "model/owner_diff.h"

enum { SIDE_BEFORE, SIDE_AFTER, NR_SIDES };

typedef VEC(uint32_t) key_list;

/* The fields of an owner, without the numbers that differ from run to run. */
struct owner_key {
	const struct capture_owner *owners[NR_SIDES]; /* the largest that has it, or NULL */
	struct owner_figures figures[NR_SIDES];
	uint32_t outer; /* the key of an owner that it lies directly within; or NO_INDEX */
};

struct owner_keys {
	VEC(struct owner_key) keys;
	/* The keys that have one field, or shared objects of one class, in common. */
	VEC(key_list) relatives;
	struct node_place *places[NR_SIDES]; /* `change` is a key; the caller takes these over */
};

struct owner_keys owner_keys_of(const struct capture *const captures[NR_SIDES]);
void owner_keys_free(struct owner_keys *keys);
