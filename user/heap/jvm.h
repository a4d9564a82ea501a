/* An opened JVM: its source, its layouts and its collector. */
#pragma once

#include "base/error.h"
#include "model/jvm_info.h"
#include "probe/clock_source.h"
#include "target/remains.h"

struct jvm {
	struct source *source;
	struct process *process; /* the same source if it is a running process; else NULL */
	struct vm *vm;
	struct gc *gc;
};

/* Reads the JVM's tables. Attaches nothing. */
int jvm_open(int pid, struct jvm *jvm, struct error *err) must_check;

/* The same for a source of any kind, which jvm_close() closes. */
int jvm_open_source(struct source *source, struct jvm *jvm, struct error *err) must_check;

/* For a running JVM. After it has ended, the second makes a copy of `jvm` read what is left. */
struct remains *jvm_hold_remains(const struct jvm *jvm);
void jvm_use_remains(struct jvm *jvm, struct remains *remains);

/* After a failed open too, as long as it has a `vm`. */
void jvm_describe(const struct jvm *jvm, struct jvm_info *info);

/* What the user should know of any result, once the clock runs. */
enum caveat { CAVEAT_JDK, CAVEAT_ARCH, CAVEAT_CLOCK, NR_CAVEATS };

/* A sentence for the caller to free, or NULL if it does not apply. */
char *jvm_caveat(const struct gc *gc, enum caveat which);

/*
 * Takes a zeroed or half-opened JVM too. Removing probes takes the kernel tens of milliseconds;
 * with `exiting` a child process waits for that instead of the user.
 */
void jvm_close(struct jvm *jvm, bool exiting);
