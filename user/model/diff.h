/* Two captures side by side, and the reasons not to trust their difference. */
#pragma once

#include "base/error.h"
#include "model/capture.h"

struct diff_side {
	const char *name; /* of its file */
	const struct capture *capture;
	uint64_t instances, bytes; /* of its classes */
};

struct diff {
	struct diff_side before, after;
	note_list warnings;
};

/*
 * Given the sides' names. If either is only a profile of allocations, or the view shows those, it
 * makes both such profiles, of one duration; and refuses a side that has none.
 */
int diff_align(struct diff *diff, struct capture *before, struct capture *after,
	       bool shows_allocations, struct error *err) must_check;

/* Fills in the rest, given the sides' names and captures. */
void diff_assess(struct diff *diff);

static inline int64_t diff_growth(const struct diff *diff)
{
	return (int64_t)(diff->after.bytes - diff->before.bytes);
}

static inline bool diff_has_intervals(const struct diff *diff)
{
	return capture_has_intervals(diff->before.capture) ||
	       capture_has_intervals(diff->after.capture);
}

void diff_free(struct diff *diff);
