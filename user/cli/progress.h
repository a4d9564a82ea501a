/* A progress bar on standard error, for work that takes long enough to need one. */
#pragma once

#include "base/base.h"

/* Draws nothing unless standard error is a terminal. */
void progress_show(const char *doing, uint64_t done_bytes, uint64_t total_bytes);

/* The same, for a line of text in place of the bar. */
void progress_say(const char *format, ...) printf_like(1);

/* Takes the bar off the screen. */
void progress_end(void);
