#include "model/signs.h"

#define LEAST_SPAN_NS (15 * NS_PER_S)
#define LEAST_HEAP_GROWTH (1.0 * MIB)
#define LEAST_RESIDENT_GROWTH (8.0 * MIB)
#define LEAST_THREADS 50
#define LEAST_SHARE 0.02
#define LEAST_LEAP 0.1

static struct growth sign_of(const struct track *track, enum series_kind kind, double least)
{
	const struct series *series = track_find(track, kind);
	struct readings readings;
	struct growth growth;

	if (!series)
		return (struct growth){ 0 };
	readings = trend_readings(track, kind == SERIES_THREADS ? series->counts : series->bytes,
				  kind == SERIES_HEAP);
	growth = trend_steady(&readings, least, LEAST_SHARE);
	return track_last_ns(track) - growth.since_ns < LEAST_SPAN_NS ? (struct growth){ 0 } :
									growth;
}

static bool has_leapt(const struct track *traces)
{
	const struct series *heap = track_find(traces, SERIES_HEAP);
	uint64_t last = series_last(traces, heap);

	return last != UNKNOWN && traces->len < TREND_MIN_READINGS &&
	       (double)last - (double)heap->bytes[0] >
		       MAX(LEAST_HEAP_GROWTH, LEAST_LEAP * (double)last);
}

struct signs history_signs(const struct history *history)
{
	const struct track *gauges = &history->tracks[TRACK_GAUGES];
	struct signs signs = { sign_of(gauges, SERIES_HEAP, LEAST_HEAP_GROWTH),
			       sign_of(gauges, SERIES_RESIDENT, LEAST_RESIDENT_GROWTH),
			       sign_of(gauges, SERIES_THREADS, LEAST_THREADS),
			       has_leapt(&history->tracks[TRACK_REACHABLE]) };

	if (!signs.heap.per_hour)
		signs.heap =
			sign_of(&history->tracks[TRACK_PRESENT], SERIES_HEAP, LEAST_HEAP_GROWTH);
	return signs;
}
