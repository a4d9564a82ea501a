/* What the processes of `lull watch` give up, for good, before they meet a JVM or a request. */
#pragma once

#include "base/error.h"
#include "probe/clock_source.h"

/* Keeps what it takes to read any JVM on that clock, and to write in that directory. */
int rights_keep_needed(enum clock_source clock, int store_fd, struct error *err) must_check;

/* Keeps nothing, and root becomes nobody. Returns 0 or a negative errno. */
int rights_drop_all(void) must_check;

/* Keeps only what it takes to read the store. Likewise. */
int rights_keep_files(void) must_check;
