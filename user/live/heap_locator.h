/* Finds an object of the graph in the JVM again, although collections may have moved it since. */
#pragma once

#include "heap/roots.h"
#include "heap/scan.h"
#include "live/locator.h"

struct heap_locator {
	struct locator locator;
	struct heap *heap; /* it is moved on to later listings */
	struct scan_ctx *scan;
	const struct region_index *regions; /* as they were for the graph */
	const struct root_list *roots;
};

struct heap_locator heap_locator_of(const struct nodes *nodes, struct heap *heap,
				    struct scan_ctx *scan, const struct region_index *regions,
				    const struct root_list *roots);
