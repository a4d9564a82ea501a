/* What one thread has counted on its walk through the graph. */
#pragma once

#include "owners/examples.h"
#include "owners/places.h"

/* Young and old. */
#define GENERATIONS 2

struct amount {
	uint64_t instances, bytes;
};

/* How often a site was entered from outside, and the most that it held on one such occasion. */
struct openings {
	uint64_t count, repeats, largest_bytes;
	uint32_t largest_node; /* that one, or the nearest node above it */
};

/* What was found beyond one field of a tally's objects. */
struct tally_edge {
	struct tally *last; /* of the last object found there, or NULL */
	struct element_count *elements; /* that such an object adds to, or NULL */
	struct place place;
	uint32_t last_class;
	uint8_t change; /* enum site_change */
	bool has_place;
};

/* The objects of one class in one place. */
struct tally {
	struct amount amounts[GENERATIONS];
	struct place place;
	uint32_t class;
	struct openings openings;
	uint64_t buffer_bytes[NR_BUFFER_KINDS];
	struct tally_edge edges[]; /* one for each field of the class */
};

/* The elements of one class and kind in a site's collections. */
struct element_count {
	uint64_t count, largest_bytes;
	uint32_t site, class;
	uint8_t kind; /* enum element_kind */
};

/* All zeroes, but for the graph, is an empty one. */
struct tallies {
	struct graph *graph;
	VEC(struct tally *) all;
	VEC(struct element_count *) elements;
	struct map holdings; /* keys only: a sampled node << 32, and a site with an edge to it */
	struct examples examples; /* only if the graph keeps its addresses */

	struct map by_key, elements_by_key;
	VEC(void *) slabs;
	uint8_t *next, *end;
};

/* Both add it if need be. NULL if there is no room. */
struct tally *tallies_find(struct tallies *tallies, struct place place, uint32_t class);
struct element_count *tallies_elements(struct tallies *tallies, uint32_t site, uint32_t class,
				       enum element_kind kind);

void tallies_free(struct tallies *tallies);

static inline struct amount tally_amount(const struct tally *tally)
{
	return (struct amount){ tally->amounts[0].instances + tally->amounts[1].instances,
				tally->amounts[0].bytes + tally->amounts[1].bytes };
}

static inline void openings_add(struct openings *openings, uint64_t bytes, uint32_t node)
{
	openings->count++;
	if (bytes > openings->largest_bytes ||
	    (bytes == openings->largest_bytes && node < openings->largest_node)) {
		openings->largest_bytes = bytes;
		openings->largest_node = node;
	}
}
