/* The HTTP server. It knows nothing of JVMs but the pages that it is handed. */
#pragma once

#include "watch/access.h"

/*
 * The keys of pages. Those of one JVM's profiles are followed by "PID/last", "PID/live" and
 * "PID/allocs", and the targets lack their addresses, which only a request can tell.
 */
#define KEY_INDEX "/"
#define KEY_METRICS "/metrics"
#define KEY_TARGETS "/targets"
#define KEY_PROFILES "profile/"
#define KEY_REPORTS "/jvm/"
#define KEY_TOKEN "token"
#define KEY_ANSWERS "answer/" /* and "NUMBER/STATUS" */

#define NO_SUCH_PAGE "There is no such page; / lists those that there are."

/*
 * A message on `pages` is a key with a file, or without one a prefix to withdraw. For a page of a
 * JVM that it lacks, it sends a number with the path and the query. Returns when `pages` is closed.
 */
int http_serve(int listener, int pages, const struct access *access);
