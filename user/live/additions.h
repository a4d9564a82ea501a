/*
 * What a capture gets on request once it has its owners: the waste, and values. The owners are
 * right without them, so only an interrupt is a failure. Anything else becomes a note.
 */
#pragma once

#include "live/locator.h"
#include "model/capture.h"
#include "owners/sites.h"
#include "waste/findings.h"

/* All zeroes is an empty one. */
struct additions {
	text_list secrets; /* the texts that were masked so far */
	waste_examples waste_examples;
};

int additions_find_waste(struct additions *additions, const struct sites *sites,
			 struct capture *capture) must_check;

/* Of the owners, and of the waste if that was found before. */
int additions_read_values(struct additions *additions, const struct locator *locator,
			  const struct sites *sites, struct capture *capture) must_check;

/* Ends any reading of values that gave `result`. */
int additions_settle_values(int result, struct capture *capture) must_check;

void additions_free(struct additions *additions);
