/* The short-lived processes of `lull watch`. None outlives it. */
#pragma once

#include "base/base.h"

/* As fork(), but gives a negative errno. alarm() ends the child. */
int child_start(void) must_check;

/* A descriptor that is readable once it has ended; or -1. */
int child_open(int pid);

/* Waits for it. Returns its CPU time, and sets its wait status unless that is NULL. */
uint64_t child_reap(int pid, int *status);
