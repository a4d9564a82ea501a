/* Whether a row of readings keeps rising. docs/watch.md gives the rules in words. */
#pragma once

#include "base/time.h"
#include "model/history.h"

#define TREND_MIN_READINGS 8
#define NS_PER_HOUR (3600.0 * NS_PER_S)

struct readings {
	size_t count;
	struct reading {
		uint64_t time_ns;
		double value;
	} all[HISTORY_MAX_POINTS];
};

/* All zeroes is none. */
struct growth {
	double per_hour;
	uint64_t since_ns;
};

/*
 * The known ones of a series' figures. Garbage piles up in the old generation just as a leak does.
 * So with `has_garbage`, all that lies between two collections of it is one reading: the lowest.
 */
struct readings trend_readings(const struct track *track, const uint64_t *values, bool has_garbage);

/* It must have grown by `least`, and by that share of its size. */
struct growth trend_steady(const struct readings *readings, double least, double least_share);

/*
 * Whether a few readings suffice, because they rise in step with a whole whose growth is known:
 * each time by at least `least_part` of that, and in all by `least`.
 */
struct growth trend_in_step(const struct readings *readings, struct growth whole, size_t fewest,
			    double least_part, double least);

/* For when there are too few for trend_steady(): the last ones lie on a straight line. */
struct growth trend_straight(const struct readings *readings, double least, double least_share);

/* From the first reading at that time or later to the last; 0 if it did not rise. */
double trend_rate_since(const struct readings *readings, uint64_t since_ns);
