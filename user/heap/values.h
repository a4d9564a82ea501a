/*
 * Finds the strings, enums and numbers that are nearest to some objects. Near means few fields
 * away, and a field whose name promises an identity, such as `name` or `requestUri`, is a shorter
 * step. It enters no array, collection, class, loader or thread. For one thread, as heap/objects.h
 * says.
 */
#pragma once

#include "base/text_map.h"
#include "heap/objects.h"
#include "model/owners.h"

struct found_value {
	struct heap_value value;
	int cost; /* the lowest tells most */
	uint32_t tag; /* of the start that led to it */
};

/* It begins as all zeroes, but for the first two. */
struct value_search {
	struct object_reader *objects;
	text_list *secrets; /* gets the texts of the fields that are masked */

	VEC(struct value_lead) leads;
	struct map met;
	VEC(struct found_value) found;
};

/* `name` may be "". If `is_secret`, the object is masked and not entered. */
void values_start_at(struct value_search *search, vaddr_t object, const char *name, int cost,
		     uint32_t tag, bool is_secret);

/* Reads up to so many objects. Afterwards `found` has each text once, the most telling first.
 * -EBUSY as heap.h says. */
int values_find(struct value_search *search, size_t most_objects) must_check;

void value_search_free(struct value_search *search);

#define autovaluesearch __attribute__((cleanup(value_search_free)))
