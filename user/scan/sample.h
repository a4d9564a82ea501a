/* Estimates of what a census would count, from a random share of the heap. */
#pragma once

#include "model/capture.h"
#include "scan/limits.h"
#include "scan/subject.h"

struct sample_options {
	struct scan_limits limits;
	double percent; /* of the used heap; above 0, and at most 100 */
};

/*
 * Fills a zeroed capture, which the caller frees whatever the outcome. Its scope is "sampled".
 * Running out of time is no error if anything was read, as in census_take(). Each call draws
 * afresh.
 */
int sample_take(struct subject *subject, const struct sample_options *options,
		struct capture *capture, struct error *err) must_check;
