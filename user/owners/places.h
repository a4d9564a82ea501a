/*
 * Where an object goes in the two trees. In `paths` that is below its cheapest path. In `sites` it
 * is below the named fields that dominate it: a site is a branch of that tree. Any thread may ask.
 */
#pragma once

#include "owners/loaders.h"
#include "owners/threads.h"

struct place {
	uint32_t site : 31;
	uint32_t in_element : 1; /* it is, or lies below, an element of its site's collection */
	uint32_t path;
};

struct places {
	const struct nodes *nodes;
	pthread_mutex_t lock;
	struct steps *steps;
	struct tree paths, sites;
	struct threads threads;
	struct loaders loaders;
	uint32_t soft, final, locals, lasting; /* steps */
};

void places_init(struct places *places, const struct nodes *nodes, struct steps *steps);
void places_free(struct places *places);

/* How the site beyond an edge stands to the one before it. */
enum site_change { SITE_SAME, SITE_OPENS, SITE_REPEATS };

/* The place beyond an edge from an object of that class. */
struct place places_beyond(struct places *places, struct place from, uint32_t class, uint32_t field,
			   enum site_change *change);

/* Only its site, for an edge that no path takes. */
uint32_t places_site_beyond(struct places *places, uint32_t site, uint32_t field);

/* Whether a node that has several ways to it gets a site of its own. */
bool places_is_shared(const struct places *places, uint32_t node);

/* Whether such a node is a large collection, whose holders are not to be mixed with another's. */
bool places_is_alone(const struct places *places, uint32_t node);

/* The site of such a node, given its dominator's. */
uint32_t places_shared_site(struct places *places, uint32_t site, uint32_t node,
			    enum site_change *change);

/* Moves a node on from `place` if it is a thread-local's entry or a dead loader, and says if so. */
bool places_set_apart(struct places *places, uint32_t node, uint32_t field, bool is_redirected,
		      struct place *place);
