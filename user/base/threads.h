/* Work that several threads share. */
#pragma once

#include "base/base.h"

/*
 * Runs work() on `count` threads, numbered from 0, which is the caller. Returns the first failure.
 * Under a limit on threads fewer start, so each must take work until none is left.
 */
int threads_run(unsigned count, int (*work)(void *context, unsigned thread),
		void *context) must_check;
