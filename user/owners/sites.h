/* The figures of each site: the branches of the retained tree, with all threads' tallies summed. */
#pragma once

#include "owners/walk.h"

#define MAX_HOLDERS 3

struct site {
	/* Its own. A weight is bytes in the heap and of direct buffers. */
	uint64_t bytes, direct_bytes;
	uint64_t weight; /* with all below it */
	struct openings openings;
	uint32_t path; /* a branch of the other tree: to its largest instance */
	uint32_t class; /* of that instance */
	uint32_t entry_class; /* or NO_INDEX */
	uint64_t entries, largest_entry_bytes; /* the second is 0 if it is not known */
	bool has_collection; /* the entries are the elements of one */

	/* See owners/levels.h. */
	uint32_t level; /* the site that is named for its bytes: itself, or one above it */
	uint32_t holders[MAX_HOLDERS]; /* of a shared site: other sites, and then zeroes */
	bool has_other_holders;
	uint64_t shared_bytes; /* of dead loaders: what only they and their keepers hold */

	uint32_t owner; /* see capture_path */
};

struct sites {
	const struct walk *walk;
	const struct tree *tree;
	struct site *all;
	uint32_t count;
};

int sites_sum(const struct walk *walk, struct sites *sites) must_check;
void sites_free(struct sites *sites);

static inline uint32_t site_parent(const struct sites *sites, uint32_t site)
{
	return sites->tree->branches.items[site].parent;
}

static inline const struct step *site_step(const struct sites *sites, uint32_t site)
{
	return tree_step(sites->tree, site);
}

struct thread_part {
	uint32_t thread; /* NO_INDEX if that cannot be told */
	uint64_t bytes;
	bool is_most_of_thread;
};

/*
 * For a site that stands for a group of threads or for their stacks, once the sites have their
 * owners: the thread with the most bytes that no owner below the site has taken.
 */
struct thread_part sites_largest_thread(const struct sites *sites, uint32_t site);

/* Whether it is the root of the classes, or of the JVM's own handles. */
bool site_is_jvms_own(const struct sites *sites, uint32_t site);

static inline bool site_is_shared(const struct sites *sites, uint32_t site)
{
	enum step_kind kind = site_step(sites, site)->kind;

	return kind == STEP_SHARED || kind == STEP_SHARED_CLASS || kind == STEP_DEAD_LOADER;
}
