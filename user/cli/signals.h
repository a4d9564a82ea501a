/* Ctrl-C, SIGTERM and SIGHUP ask a command to stop. */
#pragma once

#include <signal.h>

#include "base/output.h"

/*
 * Returns a flag that holds the signal once one has come. A command that has not ended some seconds
 * later, as when nobody reads its pipe, is killed, and the output's temporary file is removed.
 */
const volatile sig_atomic_t *signals_catch(const struct output *output);

/* For when a signal has ended only the first part of the work: clears the flag for the next. */
void signals_start_over(void);

/* From here on Ctrl-C and SIGTERM end the process at once. */
void signals_release(void);

/* To be called before the output goes out of scope. */
void signals_forget_output(void);

/* Dies of the signal that was caught, if any: a shell ends its loop only for that. */
void signals_pass_on(void);
