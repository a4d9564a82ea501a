/* The HTTP server. It knows nothing of JVMs but the pages that it is handed. */
#pragma once

#include "watch/access.h"

/*
 * The keys of pages. Those of one JVM's profiles are followed by "PID/last" and "PID/live", and the
 * targets lack their addresses, which only a request can tell.
 */
#define KEY_INDEX "/"
#define KEY_METRICS "/metrics"
#define KEY_TARGETS "/targets"
#define KEY_PROFILES "profile/"
#define KEY_REPORTS "/jvm/"
#define KEY_TOKEN "token"

/*
 * A message on `pages` is a key with a file, or without one a prefix to withdraw. Returns when
 * `pages` is closed.
 */
int http_serve(int listener, int pages, const struct access *access);
