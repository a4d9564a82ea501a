/*
 * Objects that are newer than the cut are not counted. But if only such objects hold an older one,
 * then what held it at the cut was dropped before its own holder was read, as is a node of a map
 * whose value has moved to a new node. One of the newer holders stands in for that, and is counted.
 */
#pragma once

#include "graph/graph.h"

/*
 * For a graph whose objects are marked as reached. Gives stand-ins their sizes, but only if there
 * are enough to matter, and sets `bytes` to their sum.
 */
int stand_ins_count(struct graph *graph, uint64_t *bytes) must_check;

/*
 * Afterwards, about how much was dropped before its holder was read, and has no stand-in. That is
 * as much as has replaced it: the newer objects which the first reading of an older one has found.
 * One that has also entered a block which was read at the cut is left out, as that block kept the
 * old one.
 */
int stand_ins_measure_lacking(struct graph *graph, uint64_t *bytes) must_check;
