/* Takes in what the workers report: into the history, the log and the budget. */
#pragma once

#include "watch/watched_jvm.h"

/* For when a worker's descriptor is readable. */
void results_on_worker(struct watch *watch, struct watched_jvm *watched, struct worker *worker);

/*
 * Stores the history of a JVM that has ended. A worker's copy has no ending, so this does nothing
 * until the last worker has written its own.
 */
void results_close_history(struct watch *watch, struct watched_jvm *watched);
