/* What `--by waste` reads from the JVM once the graph is known. */
#pragma once

#include "live/heap_locator.h"
#include "waste/digest.h"

/* Before the analysis, of a graph that keeps its addresses: lets each be found if it moves. */
void large_arrays_prepare(struct graph *graph);

/*
 * Gives a digest to each reached array that is too large for a chunk, unless it is gone by now.
 * Reading those with the rest could outlast every gap between collections.
 */
int large_arrays_digest(const struct heap_locator *locator,
			const struct digest_key *key) must_check;
