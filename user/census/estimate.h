/* Turns the blocks that a sample read into estimates with intervals. */
#pragma once

#include "census/sample.h"
#include "census/summary.h"

/* What summary_of_census() is to a census. */
void summary_of_sample(const struct summary *summary, heap_counts *all,
		       const struct sample_plan *plan, struct capture *capture);
