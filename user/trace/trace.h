/* The objects that can be reached from the roots, each with one path to it. */
#pragma once

#include "heap/jvm.h"
#include "heap/limits.h"
#include "model/capture.h"

struct trace_options {
	struct scan_limits
		limits; /* it uses one thread, so that its paths do not depend on timing */
	/* Optional. Called about ten times a second. */
	void (*progress)(uint64_t reached_bytes, uint64_t used_bytes);
};

/* As census_take(). */
int trace_take(struct jvm *jvm, const struct trace_options *options, struct capture *capture,
	       struct error *err) must_check;
