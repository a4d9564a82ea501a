/* Class loaders: which of them are copies of one another, which are dead, and what they retain. */
#pragma once

#include "graph/nodes.h"
#include "owners/tree.h"

struct loader_facts {
	uint32_t node;
	uint32_t classes, repeated; /* that it defines; and that another of its class defines too */
	uint32_t copies; /* the most loaders of its class that define one of those */
	uint32_t dead_path; /* the branch that keeps it, if it is dead; else 0 */
	uint64_t shared_bytes; /* that go with it, although it does not dominate them */
};

struct loaders {
	const struct nodes *nodes;
	VEC(struct loader_facts) all; /* those that are reached, and have classes that can go */
	struct map by_node; /* -> index */
	struct text_map names; /* of classes -> a number from 1 */
	struct map defined; /* a name's number, and a loader's index */
};

void loaders_init(struct loaders *loaders, const struct nodes *nodes);
void loaders_free(struct loaders *loaders);

/*
 * Tells whether a loader is dead, and notes that, given its cheapest path and whether the last edge
 * of that is a side effect. For one thread at a time.
 */
bool loaders_judge(struct loaders *loaders, uint32_t node, const struct tree *paths, uint32_t path,
		   bool ends_in_side_effect);

void loaders_list_dead(const struct loaders *loaders, const struct tree *paths,
		       dead_loaders_list *list);

/* For each name of a class of loaders, what those retain. */
void loaders_sum_retained(const struct loaders *loaders, struct text_map *bytes);
