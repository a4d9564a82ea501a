/* A JVM under study: its process, its layouts and its collector, opened together. */
#pragma once

#include "base/error.h"
#include "model/jvm.h"
#include "probe/source.h"

struct subject {
	struct process *process;
	struct vm *vm;
	struct gc *gc;
};

/* Reads the JVM's tables. Attaches nothing. */
int subject_open(int pid, struct subject *subject, struct error *err) must_check;

/* After a failed open too, as long as it has a `vm`. */
void subject_describe(const struct subject *subject, struct jvm_info *jvm);

/* What the user should know of any result, once the clock runs. */
enum caveat { CAVEAT_JDK, CAVEAT_ARCH, CAVEAT_CLOCK, NR_CAVEATS };

/* A sentence for the caller to free, or NULL if it does not apply. */
char *subject_caveat(const struct gc *gc, enum caveat which);

/*
 * Takes a zeroed or half-opened subject too. Removing probes takes the kernel tens of milliseconds;
 * with `exiting` a child process waits for that instead of the user.
 */
void subject_close(struct subject *subject, bool exiting);
