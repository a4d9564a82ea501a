/* Narrowing a capture to the classes whose names match a pattern. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "model/capture.h"

/* All zeroes is no focus. */
struct focus {
	const char *pattern; /* borrowed */
	bool is_regex;
	regex_t regex;
};

/*
 * A name matches if the extended regular expression does, or if it contains the pattern as typed:
 * people paste "Map$Node" and "byte[]". Both jcmd's name and the display name are tried.
 */
int focus_init(struct focus *focus, const char *pattern, struct error *err) must_check;

/* Removes the other classes and the paths to them. Heap and region figures stay whole. */
void focus_apply(const struct focus *focus, struct capture *capture);

void focus_free(struct focus *focus);
