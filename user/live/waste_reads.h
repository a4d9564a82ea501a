/* What `--by waste` reads from the JVM once the graph is known. */
#pragma once

#include "heap/scan.h"
#include "live/locate.h"
#include "waste/digest.h"
#include "waste/findings.h"

/*
 * Gives a digest to each reached array that is too large for a chunk, unless it has moved since.
 * Reading those with the rest could outlast every gap between collections.
 */
int waste_read_large_arrays(const struct locator *locator, struct scan_ctx *scan,
			    const struct digest_key *key, struct error *err) must_check;

/* Gives the largest findings the text of their example. The two lists belong together. */
int waste_read_examples(const struct locator *locator, struct scan_ctx *scan,
			const waste_examples *examples, struct waste_list *list, text_list *secrets,
			struct error *err) must_check;
