/* What `--by waste` reads from the JVM once the graph is known. */
#pragma once

#include "live/heap_locator.h"
#include "waste/digest.h"

/*
 * Gives a digest to each reached array that is too large for a chunk, unless it has moved since.
 * Reading those with the rest could outlast every gap between collections.
 */
int large_arrays_digest(const struct heap_locator *locator,
			const struct digest_key *key) must_check;
