/* Writes the two trees into a capture, without the branches that are too small to matter. */
#pragma once

#include "model/capture.h"
#include "owners/sites.h"

/* `class_indexes` gives each of the graph's classes its place in capture.classes. */
void prune_trees(const struct sites *sites, const uint32_t *class_indexes, struct capture *capture);
