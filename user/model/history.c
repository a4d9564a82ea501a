#include "model/history.h"

#include <math.h>

#include "base/time.h"

const char *const failure_names[] = { "other", "time", "memory" };
const char *const shortage_names[] = { "none", "heap", "cgroup" };
const char *const ending_names[] = { "none",   "unknown",	"exit",
				     "signal", "out_of_memory", "oom_kill" };

char *ending_describe(const struct ending *ending)
{
	const char *name = ending->signal < INT_MAX ? sigabbrev_np((int)ending->signal) : NULL;

	switch (ending->cause) {
	case ENDING_NONE:
		return xstrdup("has no end on record");
	case ENDING_EXIT:
		return ending->status == UNKNOWN ?
			       xstrdup("exited") :
			       xasprintf("exited with status %" PRIu64, ending->status);
	case ENDING_SIGNAL:
		return name ? xasprintf("was killed by SIG%s", name) :
			      xstrdup("was killed by a signal");
	case ENDING_OUT_OF_MEMORY:
		return xstrdup("ended after an OutOfMemoryError");
	case ENDING_OOM_KILL:
		return xstrdup("was killed by the kernel for lack of memory");
	default:
		return xstrdup("ended, and the kernel did not tell how");
	}
}

static void drop_point(struct track *track, size_t at)
{
	size_t after = --track->len - at;

	memmove(&track->points[at], &track->points[at + 1], after * sizeof(*track->points));
	vec_for_each(series, &track->series) {
		memmove(&series->bytes[at], &series->bytes[at + 1], after * sizeof(*series->bytes));
		memmove(&series->counts[at], &series->counts[at + 1],
			after * sizeof(*series->counts));
	}
}

/* The one whose loss leaves the narrowest gap for its age. The first and the last stay. */
static size_t least_needed(const struct track *track, uint64_t now_ns)
{
	double narrowest = INFINITY;
	size_t found = 1;

	for (size_t i = 1; i + 1 < track->len; i++) {
		uint64_t before_ns = track->points[i - 1].time_ns;
		double gap = (double)(track->points[i + 1].time_ns - before_ns) /
			     sqrt((double)(now_ns - before_ns));

		if (gap < narrowest) {
			narrowest = gap;
			found = i;
		}
	}
	return found;
}

static size_t points_unseen(const struct track *track, const struct series *series)
{
	size_t count = 0;

	while (count < track->len && series->bytes[track->len - 1 - count] == UNKNOWN)
		count++;
	return count;
}

struct series series_new(enum series_kind kind, char *name)
{
	struct series series = { kind, name };

	memset(series.bytes, 0xff, sizeof(series.bytes));
	memset(series.counts, 0xff, sizeof(series.counts));
	return series;
}

static void series_free(struct series *series)
{
	free(series->name);
	free(series->detail);
}

/* An owner stays the same when most of it moves into the heap or out of it. */
static bool is_same(const struct series *series, const struct digest_item *item)
{
	return (series->kind == item->kind || (series->detail && item->detail)) &&
	       !strcmp(series->name, item->name);
}

/* A new one takes the place of the one that has been missing for longest. */
static struct series *series_for(struct track *track, const struct digest_item *item)
{
	struct series *stalest = track->series.items;

	vec_for_each(series, &track->series)
		if (is_same(series, item))
			return series;
	if (track->series.len < HISTORY_MAX_SERIES) {
		vec_push(&track->series, series_new(item->kind, xstrdup(item->name)));
		return vec_last(&track->series);
	}
	vec_for_each(series, &track->series)
		if (points_unseen(track, series) > points_unseen(track, stalest))
			stalest = series;
	series_free(stalest);
	*stalest = *vec_last(&track->series);
	*vec_last(&track->series) = series_new(item->kind, xstrdup(item->name));
	return vec_last(&track->series);
}

/* Few traces tell where an owner's objects were made, so that is kept. */
static void set_detail(struct series *series, struct owner_detail detail)
{
	if (series->detail && !*detail.made_at)
		memcpy(detail.made_at, series->detail->made_at, sizeof(detail.made_at));
	series->detail = series->detail ?: xcalloc(1, sizeof(detail));
	*series->detail = detail;
}

void history_add(struct history *history, const struct digest *digest, uint64_t horizon_ns)
{
	struct track *track = &history->tracks[digest->track];

	/* An urgent capture has overtaken it. */
	if (track_last_ns(track) >= digest->point.time_ns)
		return;
	while (track->len && track->points[0].time_ns < horizon_ns)
		drop_point(track, 0);
	if (track->len == HISTORY_MAX_POINTS)
		drop_point(track, least_needed(track, digest->point.time_ns));
	vec_for_each(series, &track->series)
		series->bytes[track->len] = series->counts[track->len] = UNKNOWN;
	track->points[track->len++] = digest->point;
	for (const struct digest_item *item = digest->items; item < digest->items + digest->count;
	     item++) {
		struct series *series = series_for(track, item);

		series->kind = item->kind;
		series->bytes[track->len - 1] = item->bytes;
		if (series_is_owner(item->kind))
			series->counts[track->len - 1] = item->instances;
		if (item->detail)
			set_detail(series, digest->details[item->detail - 1]);
	}
	history->max_heap = digest->max_heap;
	if (digest->track < NR_CAPTURE_TRACKS)
		history->failures[digest->track].count = 0;
}

void history_shift(struct history *history, int64_t step_ns)
{
	step_ns -= step_ns % (int64_t)NS_PER_MS;
	for (struct track *track = history->tracks; track < history->tracks + NR_TRACKS; track++) {
		while (track->len && (int64_t)track->points[0].time_ns + step_ns <= 0)
			drop_point(track, 0);
		for (size_t i = 0; i < track->len; i++)
			track->points[i].time_ns += step_ns;
	}
}

const struct series *track_find(const struct track *track, enum series_kind kind)
{
	vec_for_each(series, &track->series)
		if (series->kind == kind)
			return series;
	return NULL;
}

uint64_t track_last_ns(const struct track *track)
{
	return track->len ? track->points[track->len - 1].time_ns : 0;
}

uint64_t history_last_ns(const struct history *history)
{
	uint64_t last_ns = 0;

	for (size_t i = 0; i < NR_TRACKS; i++)
		last_ns = MAX(last_ns, track_last_ns(&history->tracks[i]));
	return last_ns;
}

uint64_t series_last(const struct track *track, const struct series *series)
{
	return series && track->len ? series->bytes[track->len - 1] : UNKNOWN;
}

size_t track_largest(const struct track *track, bool (*passes)(enum series_kind kind),
		     const struct series **out, size_t most)
{
	size_t count = 0;

	vec_for_each(series, &track->series) {
		uint64_t bytes = series_last(track, series);
		size_t at = count;

		if (!passes(series->kind) || bytes == UNKNOWN)
			continue;
		for (; at && series_last(track, out[at - 1]) < bytes; at--)
			if (at < most)
				out[at] = out[at - 1];
		if (at < most)
			out[at] = series;
		count = MIN(count + 1, most);
	}
	return count;
}

void history_free(struct history *history)
{
	jvm_info_free(&history->jvm);
	free(history->birth);
	for (size_t i = 0; i < NR_TRACKS; i++) {
		vec_for_each(series, &history->tracks[i].series)
			series_free(series);
		vec_free(&history->tracks[i].series);
	}
}
