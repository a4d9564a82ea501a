#include "model/suspects.h"

#include <math.h>

#include "base/time.h"
#include "base/units.h"

#define WINDOWS 4
#define LEAST_GROWTH (256.0 * KIB)
#define LEAST_GROWTH_OF_SIZE 0.02
#define GROWTH_OVER_NOISE 8
/* In standard deviations of what chance gives. Eight readings pass only if each is the highest. */
#define LEAST_TREND 3.4
/* Of what a straight line would give from one window to the next. */
#define LEAST_STEP 0.3
/* Beside a class that grows as fast, a path says more. */
#define PATH_WEIGHT 1.25
#define NS_PER_HOUR (3600.0 * NS_PER_S)
#define NEVER_HOURS (100.0 * 365 * 24)

struct reading {
	uint64_t time_ns;
	double bytes;
};

static double hours_between(const struct reading *earlier, const struct reading *later)
{
	return (double)(later->time_ns - earlier->time_ns) / NS_PER_HOUR;
}

/*
 * Garbage piles up in the old generation just as a leak does. So where garbage is counted, all that
 * lies between two collections of it is one reading: the lowest.
 */
static size_t readings_of(const struct track *track, enum track_id id, const struct series *series,
			  struct reading *out)
{
	uint64_t cycle = 0;
	size_t count = 0;

	for (size_t i = 0; i < track->len; i++) {
		struct reading reading = { track->points[i].time_ns, (double)series->bytes[i] };

		if (series->bytes[i] == UNKNOWN)
			continue;
		if (!count || id == TRACK_REACHABLE || track->points[i].old_cycle != cycle)
			out[count++] = reading;
		else if (reading.bytes < out[count - 1].bytes)
			out[count - 1] = reading;
		cycle = track->points[i].old_cycle;
	}
	return count;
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
		lowest = at->bytes < lowest->bytes ? at : lowest;
	return lowest;
}

/* The Mann-Kendall statistic: how many more pairs of readings rise than fall. */
static double trend(const struct reading *all, size_t count)
{
	double n = (double)count, balance = 0;

	for (size_t later = 1; later < count; later++)
		for (size_t earlier = 0; earlier < later; earlier++)
			balance += COMPARE(all[later].bytes, all[earlier].bytes);
	return balance / sqrt(n * (n - 1) * (2 * n + 5) / 18);
}

/* Bytes an hour if the floor rises throughout, well clear of the noise; else 0. */
static double steady_growth(const struct reading *all, size_t count)
{
	double values[HISTORY_MAX_POINTS], rate, growth, level;
	size_t half = count / 2;

	for (size_t i = 0; i + half < count; i++)
		values[i] = (all[i + half].bytes - all[i].bytes) /
			    hours_between(&all[i], &all[i + half]);
	rate = median(values, count - half);
	growth = rate * hours_between(all, &all[count - 1]);
	if (growth < MAX(LEAST_GROWTH, LEAST_GROWTH_OF_SIZE * all[count - 1].bytes) ||
	    trend(all, count) < LEAST_TREND)
		return 0;
	for (size_t window = 1; window < WINDOWS; window++) {
		const struct reading *before = lowest_of(all, count, window - 1);
		const struct reading *after = lowest_of(all, count, window);

		if (after->bytes - before->bytes < LEAST_STEP * rate * hours_between(before, after))
			return 0;
	}
	for (size_t i = 0; i < count; i++)
		values[i] = all[i].bytes - rate * hours_between(all, &all[i]);
	level = median(values, count);
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - level);
	return growth > GROWTH_OVER_NOISE * median(values, count) ? rate : 0;
}

/*
 * A leak may have begun lately, so later and later halves are tried too. What fills and empties by
 * turns also grows in those, but does not pass its earlier peaks.
 */
static struct suspect examine(const struct track *track, enum track_id id,
			      const struct series *series)
{
	struct reading all[HISTORY_MAX_POINTS];
	size_t total = readings_of(track, id, series, all);

	for (size_t count = total;
	     count >= SUSPECT_MIN_POINTS && series->bytes[track->len - 1] != UNKNOWN; count /= 2) {
		const struct reading *recent = &all[total - count];
		double floor = lowest_of(recent, count, WINDOWS - 1)->bytes;
		double rate = steady_growth(recent, count);

		for (const struct reading *earlier = all; earlier < recent; earlier++)
			rate = earlier->bytes < floor ? rate : 0;
		if (rate >= 1)
			return (struct suspect){ series, (uint64_t)all[total - 1].bytes,
						 (uint64_t)MIN(rate, (double)(INT64_MAX / 2)),
						 recent->time_ns, UNKNOWN };
	}
	return (struct suspect){ 0 };
}

static double weight(const struct suspect *suspect)
{
	return (double)suspect->bytes_per_hour *
	       (suspect->series->kind == SERIES_PATH ? PATH_WEIGHT : 1);
}

static int by_weight(const void *a, const void *b)
{
	return COMPARE(weight(b), weight(a));
}

/* Traces decide, unless they are too few, or there was none in the later half of the history. */
static enum track_id best_track(const struct history *history)
{
	const struct track *present = &history->tracks[TRACK_PRESENT];
	const struct track *traces = &history->tracks[TRACK_REACHABLE];
	const struct series *heap = track_heap(present);
	struct reading all[HISTORY_MAX_POINTS];

	if (!traces->len || !heap)
		return traces->len ? TRACK_REACHABLE : TRACK_PRESENT;
	if (traces->len < SUSPECT_MIN_POINTS &&
	    readings_of(present, TRACK_PRESENT, heap, all) >= SUSPECT_MIN_POINTS)
		return TRACK_PRESENT;
	return traces->points[traces->len - 1].time_ns >=
			       present->points[present->len / 2].time_ns ?
		       TRACK_REACHABLE :
		       TRACK_PRESENT;
}

/* From the history's last capture, which may be hours after the reading. */
static uint64_t time_to_fill(const struct history *history, const struct reading *used,
			     uint64_t bytes_per_hour)
{
	struct reading last = { .time_ns = history_last_ns(history) };
	double hours = ((double)history->max_heap - used->bytes) / (double)bytes_per_hour -
		       hours_between(used, &last);

	return history->max_heap == UNKNOWN || hours > NEVER_HOURS ?
		       UNKNOWN :
		       (uint64_t)(MAX(hours, 0) * NS_PER_HOUR);
}

static void subtract(struct series *whole, const struct series *part, size_t len)
{
	for (size_t i = 0; i < len; i++)
		whole->bytes[i] = whole->bytes[i] == UNKNOWN || part->bytes[i] > whole->bytes[i] ?
					  UNKNOWN :
					  whole->bytes[i] - part->bytes[i];
}

struct verdict history_judge(const struct history *history)
{
	struct verdict verdict = { best_track(history) };
	const struct track *track = &history->tracks[verdict.track];
	const struct series *heap = track_heap(track);
	struct reading sizes[HISTORY_MAX_POINTS];
	autovec VEC(struct suspect) found = { 0 };
	struct series rest;
	uint64_t heap_rate = 0;

	verdict.evidence = heap ? readings_of(track, verdict.track, heap, sizes) : 0;
	if (verdict.evidence < SUSPECT_MIN_POINTS)
		return verdict;
	rest = *heap;
	vec_for_each(series, &track->series) {
		struct suspect suspect = examine(track, verdict.track, series);

		if (!suspect.series || series == heap)
			continue;
		if (series->kind == SERIES_CLASS) {
			heap_rate += MIN(suspect.bytes_per_hour, INT64_MAX / 2 - heap_rate);
			subtract(&rest, series, track->len);
		}
		vec_push(&found, suspect);
	}
	/* The rest of the heap adds to the rate only if its growth stands out of its own noise. */
	heap_rate += examine(track, verdict.track, &rest).bytes_per_hour;
	vec_for_each(suspect, &found)
		if (suspect->series->kind == SERIES_CLASS || suspect->series->kind == SERIES_PATH)
			suspect->full_in_ns = time_to_fill(history, &sizes[verdict.evidence - 1],
							   MAX(heap_rate, suspect->bytes_per_hour));
	vec_sort(&found, by_weight);
	for (; verdict.count < MIN(found.len, MAX_SUSPECTS); verdict.count++)
		verdict.suspects[verdict.count] = found.items[verdict.count];
	return verdict;
}

char *suspect_describe(const struct suspect *suspect)
{
	enum series_kind kind = suspect->series->kind;
	bool fills = suspect->full_in_ns != UNKNOWN;

	return xasprintf("%s %s: %s, growing by %s an hour%s%s",
			 kind == SERIES_DIRECT ? "the" : series_kind_names[kind],
			 suspect->series->name, show_size(suspect->bytes).text,
			 show_size(suspect->bytes_per_hour).text,
			 fills ? "; the heap is full in " : "",
			 fills ? show_duration(suspect->full_in_ns).text : "");
}
