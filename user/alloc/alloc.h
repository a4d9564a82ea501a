/* Takes a profile of a JVM's allocations. docs/alloc.md gives the method. */
#pragma once

#include "alloc/sampler.h"
#include "capture/take.h"

struct alloc_options {
	struct sampling_options sampling;
	/* With `follows`: it ends with this capture, whose owners then get the stacks that made
	 * them. */
	bool finds_owners;
	struct capture_options graph;
	void (*after_sampling)(void); /* may be NULL */
};

/* Fills a zeroed capture, which the caller frees whatever the outcome. */
int alloc_take(struct jvm *jvm, const struct alloc_options *options, struct capture *capture,
	       struct error *err) must_check;
