/* Counts and bytes of every object present, as of one moment, while collections go on. */
#pragma once

#include <signal.h>

#include "model/capture.h"
#include "scan/subject.h"

struct census_options {
	enum clock_source clock;
	uint64_t timeout_ns;
	unsigned threads; /* readers, at least 1 */
	uint64_t max_memory; /* bytes, or UNKNOWN for no cap */
	bool ranges; /* keep each region's live ranges */
	bool marks; /* decode mark words: ages, lock states, hashes */
	const volatile sig_atomic_t *interrupted; /* ends the census with -EINTR; may be NULL */
};

/*
 * Fills a zeroed capture, which the caller frees whatever the outcome. Running out of time is no
 * error if anything was read: the capture is then marked incomplete, and its notes say why.
 */
int census_take(struct subject *subject, const struct census_options *options,
		struct capture *capture, struct error *err) must_check;
