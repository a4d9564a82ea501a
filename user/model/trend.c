#include "model/trend.h"

#include <math.h>

#define WINDOWS 4
#define GROWTH_OVER_NOISE 8
/* In standard deviations of what chance gives. Eight readings pass only if each is the highest. */
#define LEAST_TREND 3.4
/* Of what a straight line would give from one window to the next. */
#define LEAST_STEP 0.3
#define READINGS_IN_STEP 3
#define MOST_FALL 0.1
#define STRAIGHT_READINGS 4
#define STRAIGHT_NS (60 * NS_PER_S)
#define MOST_BEND 0.3
/* Native sizes are estimates, and not all of them is resident. */
#define MOST_TIMES_THE_WHOLE 4

static double hours_between(const struct reading *earlier, const struct reading *later)
{
	return (double)(later->time_ns - earlier->time_ns) / NS_PER_HOUR;
}

static double rate_between(const struct reading *earlier, const struct reading *later)
{
	return (later->value - earlier->value) / hours_between(earlier, later);
}

struct readings trend_readings(const struct track *track, const uint64_t *values, bool has_garbage)
{
	struct readings out = { 0 };
	uint64_t cycle = 0;

	for (size_t i = 0; i < track->len; i++) {
		struct reading reading = { track->points[i].time_ns, (double)values[i] };

		if (values[i] == UNKNOWN)
			continue;
		if (!out.count || !has_garbage || track->points[i].old_cycle != cycle)
			out.all[out.count++] = reading;
		else if (reading.value < out.all[out.count - 1].value)
			out.all[out.count - 1] = reading;
		cycle = track->points[i].old_cycle;
	}
	return out;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static const struct reading *lowest_of(const struct reading *all, size_t count, size_t window)
{
	const struct reading *lowest = &all[window * count / WINDOWS];

	for (const struct reading *at = lowest; at < &all[(window + 1) * count / WINDOWS]; at++)
		lowest = at->value < lowest->value ? at : lowest;
	return lowest;
}

/* The Mann-Kendall statistic: how many more pairs of readings rise than fall. */
static double trend(const struct reading *all, size_t count)
{
	double n = (double)count, balance = 0;

	for (size_t later = 1; later < count; later++)
		for (size_t earlier = 0; earlier < later; earlier++)
			balance += COMPARE(all[later].value, all[earlier].value);
	return balance / sqrt(n * (n - 1) * (2 * n + 5) / 18);
}

/* The rise in an hour, if the floor rises throughout, well clear of the noise; else 0. */
static double steady_rate(const struct reading *all, size_t count, double least)
{
	double values[HISTORY_MAX_POINTS], rate, growth, level;
	size_t half = count / 2;

	for (size_t i = 0; i + half < count; i++)
		values[i] = rate_between(&all[i], &all[i + half]);
	rate = median(values, count - half);
	growth = rate * hours_between(all, &all[count - 1]);
	if (growth < least || trend(all, count) < LEAST_TREND)
		return 0;
	for (size_t window = 1; window < WINDOWS; window++) {
		const struct reading *before = lowest_of(all, count, window - 1);
		const struct reading *after = lowest_of(all, count, window);

		if (after->value - before->value < LEAST_STEP * rate * hours_between(before, after))
			return 0;
	}
	for (size_t i = 0; i < count; i++)
		values[i] = all[i].value - rate * hours_between(all, &all[i]);
	level = median(values, count);
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - level);
	return growth > GROWTH_OVER_NOISE * median(values, count) ? rate : 0;
}

/*
 * A leak may have begun lately, so later and later halves are tried too. What fills and empties by
 * turns also grows in those, but does not pass its earlier peaks.
 */
struct growth trend_steady(const struct readings *readings, double least, double least_share)
{
	const struct reading *end = readings->all + readings->count;

	for (size_t count = readings->count; count >= TREND_MIN_READINGS; count /= 2) {
		const struct reading *recent = end - count;
		double floor = lowest_of(recent, count, WINDOWS - 1)->value;
		double rate = steady_rate(recent, count, MAX(least, least_share * end[-1].value));

		for (const struct reading *earlier = readings->all; earlier < recent; earlier++)
			rate = earlier->value < floor ? rate : 0;
		if (rate >= 1)
			return (struct growth){ rate, recent->time_ns };
	}
	return (struct growth){ 0 };
}

static const struct reading *first_since(const struct readings *readings, uint64_t since_ns)
{
	const struct reading *first = readings->all;

	while (first < readings->all + readings->count && first->time_ns < since_ns)
		first++;
	return first;
}

struct growth trend_in_step(const struct readings *readings, struct growth whole, size_t fewest,
			    double least_part, double least)
{
	const struct reading *end = readings->all + readings->count;
	size_t count = MIN(end - first_since(readings, whole.since_ns), READINGS_IN_STEP);
	const struct reading *first = end - count;

	if (!whole.per_hour || count < fewest || end[-1].value - first->value < least)
		return (struct growth){ 0 };
	for (const struct reading *at = first; at + 1 < end; at++)
		if (rate_between(at, at + 1) < least_part * whole.per_hour ||
		    rate_between(at, at + 1) > MOST_TIMES_THE_WHOLE * whole.per_hour)
			return (struct growth){ 0 };
	for (const struct reading *earlier = readings->all; earlier < first; earlier++)
		if (earlier->value >= end[-1].value)
			return (struct growth){ 0 };
	/* What fills and empties by turns will be in step now and then, by chance. */
	for (const struct reading *at = first_since(readings, whole.since_ns); at < first; at++)
		if (at->value - at[1].value > MOST_FALL * (end[-1].value - first->value))
			return (struct growth){ 0 };
	return (struct growth){ rate_between(first, end - 1), first->time_ns };
}

struct growth trend_straight(const struct readings *readings, double least, double least_share)
{
	const struct reading *end = readings->all + readings->count,
			     *first = end - STRAIGHT_READINGS;
	double rate;

	if (readings->count < STRAIGHT_READINGS || readings->count >= TREND_MIN_READINGS)
		return (struct growth){ 0 };
	while (first > readings->all && end[-1].time_ns - first->time_ns < STRAIGHT_NS)
		first--;
	rate = rate_between(first, end - 1);
	if (end[-1].time_ns - first->time_ns < STRAIGHT_NS ||
	    end[-1].value - first->value < MAX(least, least_share * end[-1].value))
		return (struct growth){ 0 };
	for (const struct reading *at = first; at + 1 < end; at++)
		if (fabs(rate_between(at, at + 1) - rate) > MOST_BEND * rate)
			return (struct growth){ 0 };
	return (struct growth){ rate, first->time_ns };
}

double trend_rate_since(const struct readings *readings, uint64_t since_ns)
{
	const struct reading *first = first_since(readings, since_ns);
	const struct reading *end = readings->all + readings->count;

	return end - first > 1 ? MAX(rate_between(first, end - 1), 0) : 0;
}
