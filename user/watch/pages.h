/* What the HTTP process is given to serve. Without one, these do nothing. */
#pragma once

#include "watch/watch.h"

/* Of the latest capture of each track. */
extern const char *const page_names[NR_CAPTURE_TRACKS];

/* Until it has this, it refuses all that takes a token. */
void pages_publish_token(const struct watch *watch, const char *token);

/* The index, the metrics and the targets. */
void pages_publish_status(const struct watch *watch);

/* The capture's profile and page. */
void pages_publish_capture(const struct watch *watch, const struct watched_jvm *watched,
			   const struct capture *capture);

void pages_publish_allocations(const struct watch *watch, const struct watched_jvm *watched,
			       const struct capture *capture);

/* Its reports stay. Its profiles go, since a scraper would take them for new. */
void pages_publish_ending(const struct watch *watch, const struct watched_jvm *watched);

void pages_withdraw(const struct watch *watch, const struct watched_jvm *watched);
