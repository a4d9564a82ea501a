/* Lower layers describe a failure here; only the command line prints it. */
#pragma once

#include "base/base.h"

/* What errno has no word for. Like errno values, these are returned negated. */
enum {
	E_STARTING = 1000, /* the JVM has not set itself up yet */
	E_CHANGED, /* a list of the JVM's changed while it was read: read it again */
	E_DEFERRED, /* a region cannot be read yet: read others, and come back to it */
	E_NEXT_ROUND, /* the scan must list the heap again, and go on from there */
};

struct error {
	/* One line: the cause, then "; " and the cure. It may hold text from the target. */
	char message[512];
};

void error_set(struct error *err, const char *format, ...) printf_like(2);

/* Fills err and evaluates to -code. %m is the errno at the call. */
#define fail(err, code, ...)                       \
	({                                         \
		int fail_code = (code);            \
		error_set(err, __VA_ARGS__);       \
		fail_code > 0 ? -fail_code : -EIO; \
	})
