#include "model/history.h"

#include <math.h>

const char *const series_kind_names[] = { "heap", "class", "path", "loader", "direct" };
const char *const track_names[] = { "present", "reachable" };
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
	vec_for_each(series, &track->series)
		memmove(&series->bytes[at], &series->bytes[at + 1], after * sizeof(*series->bytes));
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

/* A new one takes the place of the one that has been missing for longest. */
static struct series *series_for(struct track *track, const struct digest_item *item)
{
	struct series fresh = { item->kind }, *stalest = track->series.items;

	vec_for_each(series, &track->series)
		if (series->kind == item->kind && !strcmp(series->name, item->name))
			return series;
	fresh.name = xstrdup(item->name);
	memset(fresh.bytes, 0xff, sizeof(fresh.bytes));
	if (track->series.len < HISTORY_MAX_SERIES) {
		vec_push(&track->series, fresh);
		return vec_last(&track->series);
	}
	vec_for_each(series, &track->series)
		if (points_unseen(track, series) > points_unseen(track, stalest))
			stalest = series;
	free(stalest->name);
	*stalest = fresh;
	return stalest;
}

void history_add(struct history *history, const struct digest *digest, uint64_t horizon_ns)
{
	struct track *track = &history->tracks[digest->track];

	/* The time of day can be set back. */
	while (track->len && track->points[track->len - 1].time_ns >= digest->point.time_ns)
		track->len--;
	for (struct track *each = history->tracks; each < history->tracks + NR_TRACKS; each++)
		while (each->len && each->points[0].time_ns < horizon_ns)
			drop_point(each, 0);
	if (track->len == HISTORY_MAX_POINTS)
		drop_point(track, least_needed(track, digest->point.time_ns));
	vec_for_each(series, &track->series)
		series->bytes[track->len] = UNKNOWN;
	track->points[track->len++] = digest->point;
	for (size_t i = 0; i < digest->count; i++)
		series_for(track, &digest->items[i])->bytes[track->len - 1] =
			digest->items[i].bytes;
	history->max_heap = digest->max_heap;
}

const struct series *track_heap(const struct track *track)
{
	vec_for_each(series, &track->series)
		if (series->kind == SERIES_HEAP)
			return series;
	return NULL;
}

uint64_t history_last_ns(const struct history *history)
{
	uint64_t last_ns = 0;

	for (const struct track *track = history->tracks; track < history->tracks + NR_TRACKS;
	     track++)
		if (track->len)
			last_ns = MAX(last_ns, track->points[track->len - 1].time_ns);
	return last_ns;
}

void history_free(struct history *history)
{
	jvm_info_free(&history->jvm);
	for (size_t i = 0; i < NR_TRACKS; i++) {
		vec_for_each(series, &history->tracks[i].series)
			free(series->name);
		vec_free(&history->tracks[i].series);
	}
}
