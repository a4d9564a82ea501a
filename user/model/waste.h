/* What `--by waste` finds: memory that a change to one field, or one flag, would save. */
#pragma once

#include "model/owners.h"

enum waste_kind {
	WASTE_DUPLICATE_STRINGS,
	WASTE_DUPLICATE_ARRAYS,
	WASTE_EMPTY_COLLECTIONS,
	WASTE_SPARSE_COLLECTIONS,
	WASTE_ZERO_ARRAYS,
	WASTE_ZERO_TAILS,
	WASTE_BOXED_NUMBERS,
	WASTE_NULL_FIELDS,
	/* These two are of the whole heap, and have no field. */
	WASTE_WIDE_REFERENCES,
	WASTE_OBJECT_HEADERS,
	NR_WASTE_KINDS
};

/* In JSON. */
extern const char *const waste_kind_names[NR_WASTE_KINDS];

struct waste {
	enum waste_kind kind;
	/* Frames of the retained tree. With several, all of them must change. */
	text_list fields;
	char *class_name; /* of the objects, as a display name; or NULL */
	uint64_t objects, bytes;
	/* Of a flag: what it saves if nothing else is changed. Else 0. */
	uint64_t bytes_alone;
	char *copied_field; /* that has the originals of most of these duplicates, or NULL */
	char *example; /* only with --values: the text with the most copies; or NULL */
	uint64_t example_copies;
};

struct waste_list {
	bool is_present;
	VEC(struct waste) all; /* largest first. No byte is in two. */
};

uint64_t waste_total(const struct waste_list *list);

void waste_free(struct waste *waste);
void waste_list_free(struct waste_list *list);
