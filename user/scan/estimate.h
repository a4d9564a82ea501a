/* Turns the blocks that a sample read into estimates with intervals. */
#pragma once

#include "scan/grid.h"
#include "scan/summary.h"

/* What summary_of_census() is to a census. */
void summary_of_sample(const struct summary *summary, ledgers *all, const struct grid *grid,
		       struct capture *capture);
