/* A progress bar on standard error, for work that takes long enough to need one. */
#pragma once

#include "base/base.h"

/* Draws nothing unless standard error is a terminal. */
void progress_show(const char *doing, uint64_t done_bytes, uint64_t total_bytes);

/* Takes the bar off the screen. */
void progress_end(void);
