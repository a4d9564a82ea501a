#include "model/suspects.h"

#define LEAST_GROWTH (256.0 * KIB)
#define LEAST_SHARE 0.02
#define LEAST_EARLY_SHARE 0.1
/* These have no owner to vouch for them, and a JVM's own needs grow while it warms up. */
#define LEAST_UNOWNED_GROWTH (32.0 * MIB)
#define LEAST_UNOWNED_SHARE 0.1
#define LEAST_THREADS 20
#define UNNAMED_THREADS_NS (300 * NS_PER_S)
/* A leak makes a few other things grow, far more slowly. */
#define SIDE_EFFECT_TIMES 20
/* The heap has a limit of its own, which a far slower leak may reach first. */
#define OTHER_SIDE_TIMES 200
/* For threads, classes and the heap, the JVM keeps records in memory from malloc. */
#define BOOKKEEPING_PARTS 2
#define NEVER_HOURS (100.0 * 365 * 24)

typedef VEC(struct suspect) suspect_list;

struct search {
	const struct history *history;
	struct signs signs;
	suspect_list found;
	uint64_t heap_per_hour; /* of all classes that grow */
};

static struct readings readings_of(const struct history *history, enum track_id id,
				   const struct series *series)
{
	bool is_of_process = series->kind == SERIES_MALLOC || series->kind == SERIES_RESIDENT;

	return trend_readings(&history->tracks[id], series->bytes,
			      id != TRACK_REACHABLE && !is_of_process);
}

size_t suspects_evidence(const struct history *history, enum track_id track)
{
	const struct series *heap = track_find(&history->tracks[track], SERIES_HEAP);

	return heap ? readings_of(history, track, heap).count : 0;
}

static uint64_t whole_number(double rate)
{
	return (uint64_t)MIN(rate, (double)(INT64_MAX / 256));
}

/* Stacks also grow when the same threads go deeper, so their number decides. */
static struct growth growth_of_threads(const struct search *search, const struct readings *bytes,
				       const struct readings *counts)
{
	struct growth growth = trend_steady(counts, LEAST_THREADS, LEAST_SHARE);

	if (!growth.per_hour)
		growth = trend_in_step(counts, search->signs.threads, 2, 0.4, LEAST_THREADS);
	growth.per_hour = growth.per_hour ? MAX(trend_rate_since(bytes, growth.since_ns), 1) : 0;
	return growth;
}

/* What passes from one owner to another is no leak, so the heap must have grown too. */
static struct growth early_growth(const struct search *search, const struct series *series,
				  const struct readings *bytes)
{
	const struct track *traces = &search->history->tracks[TRACK_REACHABLE];
	struct readings heap =
		trend_readings(traces, track_find(traces, SERIES_HEAP)->bytes, false);
	struct growth growth = trend_straight(bytes, MIB, LEAST_EARLY_SHARE);

	return series->kind == SERIES_NATIVE ||
			       trend_rate_since(&heap, growth.since_ns) > growth.per_hour / 2 ?
		       growth :
		       (struct growth){ 0 };
}

static struct growth growth_of(const struct search *search, enum track_id id,
			       const struct series *series, const struct readings *bytes,
			       const struct readings *counts)
{
	struct growth growth;

	if (series->kind == SERIES_THREADS)
		return growth_of_threads(search, bytes, counts);
	if (series->kind == SERIES_MALLOC || series->kind == SERIES_RESIDENT)
		return trend_steady(bytes, LEAST_UNOWNED_GROWTH, LEAST_UNOWNED_SHARE);
	growth = trend_steady(bytes, LEAST_GROWTH, LEAST_SHARE);
	if (!growth.per_hour && series->detail && id == TRACK_REACHABLE)
		growth = early_growth(search, series, bytes);
	if (!growth.per_hour && series->kind == SERIES_OWNER)
		return trend_in_step(bytes, search->signs.heap, 2, 0.4, 1);
	/* Resident memory also grows as the heap is first used, so that takes one more. */
	if (!growth.per_hour && series->kind == SERIES_NATIVE)
		return trend_in_step(bytes, search->signs.resident, 3, 0.25, 8 * MIB);
	return growth;
}

/* Its series is NULL if it does not grow. */
static struct suspect examine(const struct search *search, enum track_id id,
			      const struct series *series)
{
	const struct track *track = &search->history->tracks[id];
	struct readings bytes = readings_of(search->history, id, series);
	struct readings counts = trend_readings(track, series->counts, false);
	struct growth growth = growth_of(search, id, series, &bytes, &counts);
	uint64_t count;

	if (!growth.per_hour || series_last(track, series) == UNKNOWN)
		return (struct suspect){ 0 };
	count = series->counts[track->len - 1];
	return (struct suspect){ series,
				 id,
				 (uint64_t)bytes.all[bytes.count - 1].value,
				 whole_number(growth.per_hour),
				 growth.since_ns,
				 count,
				 count == UNKNOWN ?
					 UNKNOWN :
					 whole_number(trend_rate_since(&counts, growth.since_ns)),
				 .full_in_ns = UNKNOWN,
				 .limit_in_ns = UNKNOWN };
}

static void subtract(struct series *whole, const struct series *part, size_t len)
{
	for (size_t i = 0; i < len; i++)
		whole->bytes[i] = whole->bytes[i] == UNKNOWN || part->bytes[i] > whole->bytes[i] ?
					  UNKNOWN :
					  whole->bytes[i] - part->bytes[i];
}

static void search_heap(struct search *search, enum track_id id)
{
	const struct track *track = &search->history->tracks[id];
	const struct series *heap = track_find(track, SERIES_HEAP);
	struct series rest;

	if (!heap)
		return;
	rest = *heap;
	vec_for_each(series, &track->series) {
		struct suspect suspect = examine(search, id, series);

		if (!suspect.series || series == heap || series->kind >= SERIES_MALLOC)
			continue;
		if (series->kind == SERIES_CLASS) {
			search->heap_per_hour += suspect.bytes_per_hour;
			subtract(&rest, series, track->len);
		}
		vec_push(&search->found, suspect);
	}
	/* The rest of the heap adds to the rate only if its growth stands out of its own noise. */
	search->heap_per_hour += examine(search, id, &rest).bytes_per_hour;
}

/* Classes need no name of an owner to be followed, so they often have more readings. */
static struct growth growth_of_classes(const struct search *search, enum track_id id)
{
	struct growth sum = { 0 };

	vec_for_each(series, &search->history->tracks[id].series) {
		struct suspect class = series->kind == SERIES_CLASS ? examine(search, id, series) :
								      (struct suspect){ 0 };

		sum.per_hour += (double)class.bytes_per_hour;
		sum.since_ns = MAX(sum.since_ns, class.since_ns);
	}
	return sum;
}

static void search_process(struct search *search)
{
	vec_for_each(series, &search->history->tracks[TRACK_PRESENT].series) {
		struct suspect suspect = series->kind >= SERIES_MALLOC ?
						 examine(search, TRACK_PRESENT, series) :
						 (struct suspect){ 0 };

		if (suspect.series)
			vec_push(&search->found, suspect);
	}
}

#define KIND(name) (1U << SERIES_##name)

static uint64_t rate_of(const suspect_list *list, unsigned kinds)
{
	uint64_t rate = 0;

	vec_for_each(each, list)
		rate += kinds >> each->series->kind & 1 ? each->bytes_per_hour : 0;
	return rate;
}

static struct suspect *keeper_of(const suspect_list *list, const struct series *loaders)
{
	vec_for_each(each, list)
		if (each->series->detail && !strcmp(each->series->detail->loader, loaders->name))
			return each;
	return NULL;
}

/* What the suspects with an owner or a path gain in the heap. */
static uint64_t owned_heap_rate(const suspect_list *list)
{
	double rate = (double)rate_of(list, KIND(OWNER) | KIND(PATH));

	vec_for_each(each, list)
		if (each->series->kind == SERIES_NATIVE && each->series->detail)
			rate += (double)each->bytes_per_hour *
				MIN((double)each->series->detail->heap_bytes /
					    (double)MAX(each->bytes, 1),
				    1);
	return whole_number(rate);
}

/* Whether it is only what more and more threads of one group have in the heap. */
static bool comes_with_threads(const suspect_list *list, const struct suspect *owner)
{
	vec_for_each(each, list)
		if (each->series->kind == SERIES_THREADS &&
		    !strcmp(each->series->name, owner->series->name))
			return each->bytes_per_hour > owner->bytes_per_hour;
	return false;
}

/* Whether a suspect that says more tells of the same leak. */
static bool is_explained(const struct search *search, const struct suspect *suspect)
{
	const suspect_list *all = &search->found;
	uint64_t half = suspect->bytes_per_hour / 2;
	uint64_t from_malloc =
		MAX(rate_of(all, KIND(NATIVE)), rate_of(all, KIND(DIRECT))) +
		(rate_of(all, KIND(THREADS) | KIND(LOADER)) + search->heap_per_hour / 4) /
			BOOKKEEPING_PARTS;

	switch (suspect->series->kind) {
	case SERIES_CLASS:
		return owned_heap_rate(all) > search->heap_per_hour / 2;
	case SERIES_OWNER:
		return comes_with_threads(all, suspect);
	case SERIES_LOADER:
		return keeper_of(all, suspect->series);
	case SERIES_DIRECT:
		return rate_of(all, KIND(NATIVE)) > half;
	case SERIES_RESIDENT:
		return MAX(from_malloc, rate_of(all, KIND(MALLOC))) > half;
	case SERIES_MALLOC:
		return from_malloc > half;
	default:
		return false;
	}
}

static uint64_t weight(const struct suspect *suspect)
{
	return suspect->bytes_per_hour + suspect->metaspace_per_hour;
}

static int fastest_first(const void *a, const void *b)
{
	return COMPARE(weight(b), weight(a));
}

static bool is_side_effect(const struct suspects *chosen, const struct suspect *suspect)
{
	for (const struct suspect *each = chosen->all; each < chosen->all + chosen->count; each++)
		if (weight(suspect) <
		    weight(each) / (suspect_is_in_heap(each) == suspect_is_in_heap(suspect) ?
					    SIDE_EFFECT_TIMES :
					    OTHER_SIDE_TIMES))
			return true;
	return false;
}

static void add_class(struct suspect *fastest, const struct series *class)
{
	size_t i = 0;

	while (i < OWNER_DETAIL_CLASSES && fastest->classes[i])
		i++;
	if (i < OWNER_DETAIL_CLASSES)
		fastest->classes[i] = class;
}

static void choose(struct search *search, struct suspects *out)
{
	struct suspect *fastest_class = NULL;

	vec_for_each(each, &search->found) {
		struct suspect *keeper = each->series->kind == SERIES_LOADER ?
						 keeper_of(&search->found, each->series) :
						 NULL;

		if (keeper)
			keeper->metaspace_per_hour += each->bytes_per_hour;
	}
	vec_sort(&search->found, fastest_first);
	vec_for_each(each, &search->found) {
		bool is_class = each->series->kind == SERIES_CLASS;

		if (is_explained(search, each))
			continue;
		if (is_class && fastest_class) {
			add_class(fastest_class, each->series);
		} else if (out->count == MAX_SUSPECTS || is_side_effect(out, each)) {
			out->slower += !is_class;
		} else {
			out->all[out->count] = *each;
			fastest_class = is_class ? &out->all[out->count] : fastest_class;
			out->count++;
		}
	}
}

/* Threads whose names have nothing in common, or that no trace has seen. */
static void add_unnamed_threads(const struct search *search, struct suspects *out)
{
	const struct track *gauges = &search->history->tracks[TRACK_GAUGES];
	const struct series *threads = track_find(gauges, SERIES_THREADS);
	struct growth growth = search->signs.threads;

	if (!growth.per_hour || track_last_ns(gauges) - growth.since_ns < UNNAMED_THREADS_NS ||
	    rate_of(&search->found, KIND(THREADS)) || out->count == MAX_SUSPECTS)
		return;
	out->all[out->count++] = (struct suspect){ threads,
						   TRACK_GAUGES,
						   UNKNOWN,
						   UNKNOWN,
						   growth.since_ns,
						   threads->counts[gauges->len - 1],
						   whole_number(growth.per_hour),
						   .full_in_ns = UNKNOWN,
						   .limit_in_ns = UNKNOWN };
}

static uint64_t time_to_reach(uint64_t limit, double used, uint64_t per_hour, uint64_t passed_ns)
{
	double hours = ((double)limit - used) / (double)per_hour - (double)passed_ns / NS_PER_HOUR;

	return !limit || limit == UNKNOWN || hours > NEVER_HOURS ?
		       UNKNOWN :
		       (uint64_t)(MAX(hours, 0) * NS_PER_HOUR);
}

static void forecast(const struct search *search, struct suspects *out)
{
	const struct history *history = search->history;
	uint64_t heap_rate = 0, outside_rate = 0;

	for (const struct suspect *each = out->all; each < out->all + out->count; each++) {
		*(suspect_is_in_heap(each) ? &heap_rate : &outside_rate) += each->bytes_per_hour;
		outside_rate += each->metaspace_per_hour;
	}
	for (struct suspect *each = out->all; each < out->all + out->count; each++) {
		struct readings sizes = readings_of(
			history, each->track,
			track_find(&history->tracks[each->track], SERIES_HEAP) ?: each->series);
		const struct reading *used = &sizes.all[MAX(sizes.count, 1) - 1];

		/* The last reading may be hours old. */
		if (suspect_is_in_heap(each))
			each->full_in_ns = time_to_reach(history->max_heap, used->value,
							 MAX(heap_rate, search->heap_per_hour),
							 history_last_ns(history) - used->time_ns);
		if (!suspect_is_in_heap(each) || each->metaspace_per_hour)
			each->limit_in_ns =
				time_to_reach(history->cgroup_limit, (double)history->cgroup_usage,
					      outside_rate, 0);
	}
}

struct suspects suspects_find(const struct history *history, enum track_id track)
{
	struct search search = { history, history_signs(history) };
	struct suspects out = { 0 };

	for (enum track_id id = NR_CAPTURE_TRACKS;
	     track == TRACK_REACHABLE && !search.signs.heap.per_hour && id--;)
		search.signs.heap = growth_of_classes(&search, id);
	search_heap(&search, track);
	search_process(&search);
	choose(&search, &out);
	if (history->ending.cause == ENDING_NONE)
		forecast(&search, &out);
	add_unnamed_threads(&search, &out);
	vec_free(&search.found);
	return out;
}
