/*
 * A loop that allocates in a fixed order can miss every TLAB at the same place, and then one of its
 * sites gets all the samples. This compares some samples with the TLAB that each has just filled.
 */
#pragma once

#include "gc/gc.h"
#include "model/capture.h"

/* The objects of one class and size. The figures are sums over all comparisons. */
struct object_kind {
	char *class_name;
	uint64_t bytes;
	double sampled, filled; /* how often it was the sample; its share of the TLAB's bytes */
	double squares; /* of the differences between those two */
	double share; /* in the comparison in hand */
};

/* All zeroes is one that has compared nothing. */
struct fairness {
	VEC(struct object_kind) kinds;
	struct map by_key; /* -> an index + 1 */
	uint64_t comparisons, next_ns;
};

/* It takes only a few of the samples that it is shown. */
void fairness_check(struct fairness *fairness, const struct gc *gc,
		    const struct lull_sample *sample);

/* Adds a note that casts doubt, if the two disagree by more than chance explains. */
void fairness_judge(const struct fairness *fairness, struct capture *capture);

void fairness_free(struct fairness *fairness);
