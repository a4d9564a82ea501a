/*
 * DIR/WORKLOAD/START-PID/ holds one run of a JVM: its captures as TIME.lull, and its history. Below
 * DIR no link is followed, and a file comes into being by a rename.
 */
#pragma once

#include <stdio.h>

#include "model/history.h"
#include "watch/store_list.h"

struct store {
	const char *path;
	int fd, lock_fd;
	uint64_t max_age_ns, max_bytes;
	uint64_t bytes; /* as of the last pruning, plus what was added since */
	uint64_t floor_ns, floor_set_ns; /* see store_keep_order(); the second is monotonic */
};

/* Makes the directory if need be, and keeps a second watch out of it. */
int store_open(struct store *store, struct error *err) must_check;
void store_close(struct store *store);

/* Whether its directory was removed. After a failure to open it again, it still is. */
bool store_is_gone(const struct store *store);
int store_reopen(struct store *store, struct error *err) must_check;

/*
 * If the clock is or gets behind this time, files are named and dated by this instead. It
 * runs on at half speed, so that the clock catches up with it.
 */
void store_keep_order(struct store *store, uint64_t time_ns);

/* "WORKLOAD/START-PID". The caller frees it. */
char *store_run_name(const struct jvm_info *jvm) never_null;

stored_files store_list_run(const struct store *store, const char *run);

/* A descriptor, or -1. `name` may be any text. */
int store_open_capture(const struct store *store, const char *run, const char *name);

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
