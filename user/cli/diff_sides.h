/* The two sides of `lull diff`: each is a file, or a JVM as it is now. */
#pragma once

#include "cli/command.h"
#include "cli/saved.h"

#define DIFF_NEEDS_TWO \
	"diff needs two files or JVMs, or one log with several histograms; name the other side"

struct diff_source {
	const struct options *options; /* its `files` name the sides */
	const struct view *view; /* or NULL */
	struct capture_options take; /* as the user gave them */
	struct output *output; /* open; a signal during a capture must not leave it behind */
	const size_t *histograms; /* for each side, as in struct input */
	char **side_names; /* two, which the caller frees after the diff */
};

/* Fills two zeroed captures, which are to be freed also on failure, and names the diff's sides. */
enum status diff_sides_get(const struct diff_source *source, struct capture *before,
			   struct capture *after, struct diff *diff, struct error *err);
