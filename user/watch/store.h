/*
 * DIR/WORKLOAD/START-PID/ holds one run of a JVM: its captures as TIME.lull, and its history. Below
 * DIR no link is followed, and a file comes into being by a rename.
 */
#pragma once

#include <stdio.h>

#include "model/history.h"

#define HISTORY_FILE "history.json"

struct store {
	const char *path;
	int fd, lock_fd;
	uint64_t max_age_ns, max_bytes;
	uint64_t bytes; /* as of the last pruning, plus what was added since */
};

/* Makes the directory if need be, and keeps a second watch out of it. */
int store_open(struct store *store, struct error *err) must_check;
void store_close(struct store *store);

/* "WORKLOAD/START-PID". The caller frees it. */
char *store_run_name(const struct jvm_info *jvm) never_null;

/* The path of a run's file. The caller frees it. */
char *store_path(const struct store *store, const char *run, const char *name) never_null;

/* Each accounts for its file. The first gives its path, for the caller to free. */
int store_put_capture(struct store *store, const char *run, const struct capture *capture,
		      char **path, struct error *err) must_check;
int store_put_history(struct store *store, const char *run, const struct history *history,
		      struct error *err) must_check;

/* For what another process has put. */
void store_account(struct store *store, int64_t growth);

/* As history_load(); -ENOENT if there is none. */
int store_get_history(const struct store *store, const char *run, struct history *history,
		      struct error *err) must_check;

/* Deletes what is too old, then what is over the size. With `idle`, nothing is being written. */
void store_prune(struct store *store, bool idle);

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
