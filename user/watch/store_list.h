/* What lies in a store. Below its directory no link is followed. */
#pragma once

#include "base/alloc.h"

#define HISTORY_FILE "history.json"
#define CAPTURE_SUFFIX ".lull"

/* As openat(), but it stays below the directory. */
int open_below(int dir_fd, const char *path, int flags);

bool store_is_capture_name(const char *name);

/* The time that such a name gives, since 1970. */
uint64_t store_time_of(const char *name);

enum stored_kind { STORED_CAPTURE, STORED_HISTORY, STORED_TEMPORARY };

struct stored_file {
	enum stored_kind kind;
	char *run; /* relative to the listed directory; "." if that is the run */
	char name[32];
	uint64_t bytes, written_ns;
	size_t later; /* the captures of its run that follow it */
};

typedef VEC(struct stored_file) stored_files;

/* lull's own files in a store, a workload or a run: by run, and the captures in order of time. */
stored_files store_list(int dir_fd);
void stored_files_free(stored_files *files);

/* Its texts are those of the files. */
struct stored_run {
	const char *folder;
	const char *last_capture; /* or NULL */
	size_t captures;
};

typedef VEC(struct stored_run) stored_runs;

/* The latest first. */
stored_runs store_runs_of(const stored_files *files);
