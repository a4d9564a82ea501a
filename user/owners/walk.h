/* Walks every reached object once, on several threads, and tallies it in its place. */
#pragma once

#include "owners/tallies.h"

struct walk {
	struct places *places;
	struct tallies *tallies; /* one for each of the graph's threads */
	struct place *node_places;
	uint32_t *node_holders; /* the site of the last edge of its cheapest path */
	/*
	 * By node: for how many equal shares of the heap it stands in a sample of the shared ones.
	 */
	uint16_t *samples;
};

/* Fills a zeroed walk, which the caller frees whatever the outcome. */
int walk_run(struct places *places, struct walk *walk) must_check;
void walk_free(struct walk *walk);

/* The bytes that a node of the sample stands for. */
uint64_t walk_sampled_bytes(const struct walk *walk, uint32_t node);

/* Goes through the tallies of all threads. */
#define walk_for_each_tallies(each, walk)                  \
	for (const struct tallies *each = (walk)->tallies; \
	     each < (walk)->tallies + (walk)->places->nodes->graph->threads; each++)
