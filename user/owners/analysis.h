/* From a graph to what a capture says of it: what is reached, by which paths, and who owns it. */
#pragma once

#include "graph/unreached.h"
#include "model/capture.h"
#include "owners/sites.h"

/* All zeroes is an empty one. */
struct analysis {
	struct steps steps;
	struct nodes nodes;
	struct places places;
	struct walk walk;
	struct sites sites;
	unreached_list unreached;
	struct unreached_doubts doubts;
	uint64_t dropped_bytes; /* see stand_ins_measure_lacking() */
	/* What is reached, by generation and by the index of the class that it is counted as. */
	struct amount *totals[GENERATIONS];
};

/*
 * Takes a graph that is filled but not linked. -ENOSPC: its arena has no room. -E2BIG: it has more
 * shared objects or references to them than can be numbered.
 */
int analysis_run(struct graph *graph, struct analysis *analysis) must_check;

/*
 * Adds the trees, the owners and the dead loaders to a capture that has its classes.
 * `class_indexes` gives each class of the graph that has objects its place among those.
 */
void analysis_write(struct analysis *analysis, const uint32_t *class_indexes,
		    struct capture *capture);

/* After analysis_write(): the index among the capture's owners of a node's, or NO_INDEX. */
uint32_t analysis_owner_of(const struct analysis *analysis, uint32_t node);

void analysis_free(struct analysis *analysis);
