/* Compares an analysis with the reference. Include "unit.h" first. */
#pragma once

#include "graph/nodes.h"
#include "model/capture.h"
#include "reference.h"

struct subject {
	unsigned seed;
	struct model_heap heap;
	struct reference reference;
};

#define check(subject, condition, index)                                                       \
	do {                                                                                   \
		if (!(condition))                                                              \
			fail_msg("seed %u, at %u: not %s", (subject)->seed, (unsigned)(index), \
				 #condition);                                                  \
	} while (0)

/* Each node's tier, immediate dominator and retained bytes, and that no shared object is missed. */
void check_nodes(const struct subject *s, const struct nodes *nodes);

/* The classes and both trees have each reached object once. Classes keep the model's indexes. */
void check_counted_once(const struct subject *s, const struct capture *capture);

/* No byte has two owners. */
void check_owners(const struct subject *s, const struct capture *capture);

/* The last two need a heap from model_roll(), so small that no branch is cut for its depth. */

/* Each field of the retained tree has just the bytes that its edge dominates. */
void check_fields(const struct subject *s, const path_tree *tree);

/* Each leaf of `paths` lies below a real chain of references from a root. */
void check_paths(const struct subject *s, const path_tree *tree);
