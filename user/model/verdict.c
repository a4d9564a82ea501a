#include "model/verdict.h"

#include <signal.h>

#define LASTING_FAILURES 2
/* As a shell gives it, and as a JVM exits after that signal. */
#define STATUS_OF(signal) (128 + (signal))

const char *const health_keys[] = { "nearly_full", "leaking", "unreadable",
				    "too_early",   "healthy", "ended" };
const char *const health_names[] = { "nearly full", "leaking", "cannot be read",
				     "too early",   "healthy", "ended" };

bool ending_is_bad(const struct ending *ending)
{
	if (ending->cause == ENDING_EXIT)
		return ending->status && ending->status != UNKNOWN &&
		       ending->status != STATUS_OF(SIGTERM) && ending->status != STATUS_OF(SIGINT);
	return ending->cause > ENDING_EXIT;
}

static struct verdict judge_by(const struct history *history, enum track_id track)
{
	return (struct verdict){ .track = track,
				 .evidence = suspects_evidence(history, track),
				 .time_ns = track_last_ns(&history->tracks[track]),
				 .suspects = suspects_find(history, track) };
}

static bool names_any(const struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->suspects.count; i++)
		if (verdict->suspects.all[i].track == verdict->track)
			return true;
	return false;
}

/*
 * Traces decide, unless censuses are enough for a verdict and traces are too few or too old. But
 * what traces have named stands while they fail.
 */
static struct verdict judge_by_best(const struct history *history)
{
	const struct track *present = &history->tracks[TRACK_PRESENT];
	struct verdict traced = judge_by(history, TRACK_REACHABLE);
	bool is_recent =
		present->len && traced.time_ns >= present->points[present->len / 2].time_ns;

	if (traced.evidence && suspects_evidence(history, TRACK_PRESENT) < TREND_MIN_READINGS)
		return traced;
	if (names_any(&traced) ? is_recent || history->failures[TRACK_REACHABLE].count :
				 is_recent && traced.evidence >= TREND_MIN_READINGS)
		return traced;
	return judge_by(history, TRACK_PRESENT);
}

static enum health health_of(const struct history *history, const struct verdict *verdict)
{
	if (history->ending.cause != ENDING_NONE)
		return HEALTH_ENDED;
	if (history->shortage)
		return HEALTH_NEARLY_FULL;
	if (verdict->suspects.count)
		return HEALTH_LEAKING;
	if (verdict->failures && (!verdict_is_reached(verdict) ||
				  history->failures[verdict->track].count >= LASTING_FAILURES))
		return HEALTH_UNREADABLE;
	return verdict_is_reached(verdict) ? HEALTH_HEALTHY : HEALTH_TOO_EARLY;
}

struct verdict history_judge(const struct history *history)
{
	const struct track *present = &history->tracks[TRACK_PRESENT];
	const struct series *resident = track_find(present, SERIES_RESIDENT);
	struct verdict verdict = judge_by_best(history);

	verdict.covers_owners = track_find(&history->tracks[verdict.track], SERIES_OWNER);
	verdict.covers_process =
		resident &&
		trend_readings(present, resident->bytes, false).count >= TREND_MIN_READINGS;
	for (size_t i = 0; i < NR_CAPTURE_TRACKS && !verdict.failures; i++)
		if (history->failures[i].count >= LASTING_FAILURES)
			verdict.failures = &history->failures[i];
	verdict.health = health_of(history, &verdict);
	return verdict;
}
