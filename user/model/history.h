/* What one JVM's captures showed over time, in bounded memory. docs/files.md defines its file. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/digest.h"

#define HISTORY_FORMAT_VERSION 1
#define HISTORY_MAX_POINTS 96
#define HISTORY_MAX_SERIES 200

struct series {
	enum series_kind kind;
	char *name;
	/* UNKNOWN where it was not among the largest. */
	uint64_t bytes[HISTORY_MAX_POINTS], counts[HISTORY_MAX_POINTS];
	struct owner_detail *detail; /* as of its last reading; or NULL */
};

/* With no readings. It takes the name. */
struct series series_new(enum series_kind kind, char *name);

struct track {
	size_t len;
	struct point points[HISTORY_MAX_POINTS]; /* in order, and sparser with age */
	VEC(struct series) series;
};

enum ending_cause {
	ENDING_NONE,
	ENDING_UNKNOWN,
	ENDING_EXIT,
	ENDING_SIGNAL,
	ENDING_OUT_OF_MEMORY,
	ENDING_OOM_KILL,
	NR_ENDINGS
};

extern const char *const ending_names[NR_ENDINGS];

struct ending {
	enum ending_cause cause;
	uint64_t time_ns, status, signal; /* the last two may be UNKNOWN */
};

/* "was killed by SIGKILL". The caller frees it. */
char *ending_describe(const struct ending *ending) never_null;

enum failure_cause { FAILURE_OTHER, FAILURE_TIME, FAILURE_MEMORY, NR_FAILURE_CAUSES };

extern const char *const failure_names[NR_FAILURE_CAUSES];

/* The captures for one track that have failed since the last that did not. */
struct failures {
	uint64_t count, since_ns;
	enum failure_cause cause;
	char reason[400]; /* of the last */
};

enum shortage { SHORT_OF_NOTHING, SHORT_OF_HEAP, SHORT_OF_CGROUP, NR_SHORTAGES };

extern const char *const shortage_names[NR_SHORTAGES];

/* All zeroes is an empty one. */
struct history {
	struct jvm_info jvm;
	char *birth; /* see process_birth(); NULL in a history of lull 0.1 */
	uint64_t max_heap, out_of_memory_errors;
	struct track tracks[NR_TRACKS];
	struct ending ending;

	/* These are as of the last look. */
	struct failures failures[NR_CAPTURE_TRACKS];
	enum shortage shortage;
	uint64_t cgroup_usage, cgroup_limit; /* the limit is 0 or UNKNOWN if there is none */
};

/* Also forgets that track's points from before `horizon_ns`. */
void history_add(struct history *history, const struct digest *digest, uint64_t horizon_ns);

/* For when the time of day was set: it keeps the distances between old points and new ones true. */
void history_shift(struct history *history, int64_t step_ns);

/* The first series of a kind, or NULL. */
const struct series *track_find(const struct track *track, enum series_kind kind);

/* These give the time of the last point, or 0. */
uint64_t track_last_ns(const struct track *track);
uint64_t history_last_ns(const struct history *history);

/* UNKNOWN if it was not in the track's last point. `series` may be NULL. */
uint64_t series_last(const struct track *track, const struct series *series);

/* Gives up to `most` series of the kinds that pass, the largest at the last point first. */
size_t track_largest(const struct track *track, bool (*passes)(enum series_kind kind),
		     const struct series **out, size_t most);

json_t *json_of_history(const struct history *history);
json_t *json_of_owner_detail(const struct owner_detail *detail);

/* Fills a zeroed history, which is to be freed also on failure. `name` is for the message. */
int history_load(int fd, const char *name, struct history *history, struct error *err) must_check;

void history_free(struct history *history);
