/* What one JVM's captures showed over time, in bounded memory. docs/files.md defines its file. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/capture.h"

#define HISTORY_FORMAT_VERSION 1
#define HISTORY_MAX_POINTS 96
#define HISTORY_MAX_SERIES 200
#define DIGEST_MAX_ITEMS 160
#define PATH_STEP " > "

enum series_kind {
	SERIES_HEAP,
	SERIES_CLASS,
	SERIES_PATH,
	SERIES_LOADER, /* the metaspace of the loaders of one class */
	SERIES_DIRECT,
	NR_SERIES_KINDS
};

/* Censuses and samples count garbage and traces do not, so they are never compared. */
enum track_id { TRACK_PRESENT, TRACK_REACHABLE, NR_TRACKS };

extern const char *const series_kind_names[NR_SERIES_KINDS], *const track_names[NR_TRACKS];

struct point {
	uint64_t time_ns; /* since 1970 */
	uint64_t old_cycle; /* changes whenever garbage was taken out of the old generation */
};

/* The largest things in one capture. It has no pointers, so it can pass between processes. */
struct digest {
	enum track_id track;
	struct point point;
	uint64_t max_heap;
	struct capture_memory memory;
	size_t count;
	/* By kind, and largest first. Names are printable, and no two of a kind are the same. */
	struct digest_item {
		enum series_kind kind;
		uint64_t bytes, instances;
		char name[400];
	} items[DIGEST_MAX_ITEMS];
};

void digest_of(const struct capture *capture, uint64_t old_cycle, struct digest *digest);

struct series {
	enum series_kind kind;
	char *name;
	uint64_t bytes[HISTORY_MAX_POINTS]; /* UNKNOWN where it was not among the largest */
};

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

/* All zeroes is an empty one. */
struct history {
	struct jvm_info jvm;
	uint64_t max_heap, out_of_memory_errors;
	struct track tracks[NR_TRACKS];
	struct ending ending;
};

/* Also forgets the points from before `horizon_ns`. */
void history_add(struct history *history, const struct digest *digest, uint64_t horizon_ns);

/* The series of the whole heap, or NULL. */
const struct series *track_heap(const struct track *track);

/* The time of the last point, or 0. */
uint64_t history_last_ns(const struct history *history);

json_t *json_of_history(const struct history *history);

/* Fills a zeroed history, which is to be freed also on failure. `name` is for the message. */
int history_load(int fd, const char *name, struct history *history, struct error *err) must_check;

void history_free(struct history *history);
