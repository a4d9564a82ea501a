/* Narrowing a capture to the classes whose names match a pattern, or to what a field retains. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "model/capture.h"

/* All zeroes is no focus. */
struct focus {
	const char *pattern; /* borrowed */
	bool ignores_case;
	bool takes_methods; /* allocations are shown, so a method of their stacks comes first */
	bool is_regex;
	regex_t regex;
};

/*
 * A name matches if the extended regular expression does, or if it contains the pattern as typed:
 * people paste "Map$Node" and "byte[]". Both jcmd's name and the display name are tried.
 */
int focus_init(struct focus *focus, const char *pattern, struct error *err) must_check;

/*
 * Keeps the classes that match, and the frames that lead to them. If none does, it keeps what the
 * frames that match retain, alone or with other holders. Heap and region figures stay whole.
 */
void focus_apply(const struct focus *focus, struct capture *capture);

/* The same for the sides of a diff, where the pattern must mean classes in both or in neither. */
void focus_apply_to_both(const struct focus *focus, struct capture *before, struct capture *after);

void focus_free(struct focus *focus);
