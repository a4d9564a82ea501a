/* Takes in what the workers report: into the history, the log and the budget. */
#pragma once

#include "watch/watched_jvm.h"

/* For when a worker's descriptor is readable. */
void results_on_worker(struct watch *watch, struct watched_jvm *watched, struct worker *worker);

/* For whenever its history has changed, since the verdict points into that. */
void results_judge(struct watch *watch, struct watched_jvm *watched);

/* Counts and logs a failure to write to the store, or with NULL a success. */
void results_note_stored(struct watch *watch, const struct error *problem);
void results_store_history(struct watch *watch, const struct watched_jvm *watched);

/*
 * Stores the history of a JVM that has ended. A worker's copy has no ending, so this does nothing
 * until the last worker has written its own.
 */
void results_close_history(struct watch *watch, struct watched_jvm *watched);
