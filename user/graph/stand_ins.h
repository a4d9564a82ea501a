/*
 * Objects that are newer than the cut are not counted. But if only such objects hold an older one,
 * then what held it at the cut was dropped before its own holder was read, as is a node of a map
 * whose value has moved to a new node. One of the newer holders stands in for that, and is counted.
 */
#pragma once

#include "graph/graph.h"

/*
 * For a graph whose objects are marked as reached. Returns 1 if it has given stand-ins their sizes,
 * which it does only if there are enough to matter.
 */
int stand_ins_count(struct graph *graph) must_check;
