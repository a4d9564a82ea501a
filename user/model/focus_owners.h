/* The owners of what a focus keeps. */
#pragma once

#include "model/capture.h"

/*
 * For a retained tree that still has all its nodes, but figures only in those that are kept. It
 * measures each owner anew, drops those with nothing left, and renumbers the marks in the tree.
 *
 * What is large within the focus may have been too small for an owner. Such a node gets its entry
 * of `stand_ins` as one: the index of a node above it, or NO_INDEX.
 */
void focus_narrow_owners(struct capture *capture, const uint32_t *stand_ins);

/* Drops the other stacks of the capture's allocations, with the owners' origins in them. */
void focus_keep_stacks(struct capture *capture, const bool *is_kept);
