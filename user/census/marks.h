/* A census by mark word: the objects of each age, in each lock state, and with an identity hash. */
#pragma once

#include "census/summary.h"
#include "hotspot/mark.h"

/* All zeroes is empty. */
struct mark_totals {
	class_totals ages[MAX_AGE + 2]; /* the last is for the old generation */
	class_totals lock_states[LOCK_UNKNOWN];
	class_totals hashed;
};

void mark_totals_add(struct mark_totals *totals, const struct segment *segment,
		     const struct region *region);

/* Fills in the capture's groups, and frees the totals. `indexes` is from summary_of_classes(). */
void mark_totals_finish(struct mark_totals *totals, const struct gc *gc, const uint32_t *indexes,
			struct capture *capture);
