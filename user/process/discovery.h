/* Finding the JVMs that lull can see, and the one that a user means. Attaches nothing. */
#pragma once

#include "base/error.h"
#include "model/jvm_info.h"
#include "probe/clock_source.h"

/* All zeroes takes every JVM. Strings are borrowed. */
struct jvm_filter {
	int pid; /* with a container, the pid inside it will do too */
	const char *main; /* part of the main class or jar */
	const char *container; /* the start of its id */
};

/* Takes a JVM as a user names it: by pid if it is a number. */
int jvm_filter_parse(struct jvm_filter *filter, const char *name, struct error *err) must_check;

/* Figures may be UNKNOWN, and jvm's strings NULL. */
struct found_jvm {
	struct jvm_info jvm;
	uint64_t inner_pid, uid;
	int status; /* 0, or the negative errno that goes with `problem` */
	struct error problem; /* why lull cannot read it */
	/* Only with DISCOVER_STATE. */
	uint64_t heap_used, heap_max;
	enum clock_source clock; /* the best to be had; CLOCK_SOURCE_AUTO if unknown */
};

typedef VEC(struct found_jvm) found_jvms;

enum discovery_depth { DISCOVER_NAMES, DISCOVER_STATE };

/* By pid. The memory of a JVM is read only if its pid and its container pass the filter. */
found_jvms discover(const struct jvm_filter *filter, enum discovery_depth depth);
void found_jvms_free(found_jvms *all);

#define autofound __attribute__((cleanup(found_jvms_free)))

/*
 * -ESRCH if none matches, -ENOTUNIQ if several do equally well. A bare pid is taken at its word,
 * and no other process is looked at.
 */
int discover_one(const struct jvm_filter *filter, int *pid, struct error *err) must_check;
