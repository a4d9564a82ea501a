/* Counts and bytes of every object present, as of one moment, while collections go on. */
#pragma once

#include "heap/scan.h"
#include "model/capture.h"

struct census_hooks;

struct census_options {
	bool ranges; /* keep each region's live ranges */
	bool marks; /* decode mark words: ages, lock states, hashes */
	double percent; /* of the used heap to sample, with neither of the two above; else 0 */
	/* For so long it reads all that was asked, although no marking has been long enough yet. */
	uint64_t insisting_ns;
	struct census_hooks *hooks; /* or NULL */
};

/*
 * Fills a zeroed capture, which the caller frees whatever the outcome, but for its JVM, its loaders
 * and its memory outside the heap. Running out of time is no error if anything was read: the
 * capture is then marked incomplete, and its notes say why.
 */
int census_take(struct scan_ctx *scan, const struct census_options *options,
		struct capture *capture, struct error *err) must_check;
