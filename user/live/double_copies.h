/*
 * A new object may have been fetched before a chunk got it too. Both copies lead to the same
 * objects, which would then look shared.
 */
#pragma once

#include "live/fetch.h"

/*
 * Makes one object of each two: the chunk's copy, which gets what only the fetched one refers to,
 * and is counted if that one was. For a graph that has the chunks' blocks and no others yet.
 */
void double_copies_merge(struct fetcher *fetcher, struct graph *graph);
