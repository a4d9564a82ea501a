/* What the commands that read one JVM do first and last. */
#pragma once

#include <signal.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/options.h"
#include "heap/jvm.h"

struct session {
	struct output output;
	struct jvm jvm;
	const volatile sig_atomic_t *interrupted;
	const char *spool_directory; /* for a core that must be unpacked; may be NULL */
};

#define SESSION_INIT                  \
	{                             \
		.output = OUTPUT_INIT \
	}

/* Checks the output before it touches the JVM. The session must not move from here on. */
enum status session_open(struct session *session, const struct options *options, struct error *err);

/* Takes the probes out of the JVM, which need not wait until the result has been written. */
void session_leave_jvm(struct session *session);

void session_close(struct session *session);

#define autosession __attribute__((cleanup(session_close)))
