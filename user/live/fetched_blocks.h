/* Makes blocks of the objects that were fetched one by one. */
#pragma once

#include "live/fetch.h"

/* Adds them to a graph that has its classes and all its other blocks. */
int fetched_blocks_add(struct fetcher *f, struct graph *graph) must_check;
