/* The values that tell an owner's largest instances and entries apart. They are read after the
 * analysis. */
#pragma once

#include "live/locator.h"
#include "model/capture.h"
#include "owners/sites.h"

/* Gives the capture's first owners their examples. */
int owner_values_read(const struct locator *locator, const struct sites *sites,
		      struct capture *capture, text_list *secrets) must_check;

/* Masks the secrets wherever the capture has them. */
void capture_scrub(struct capture *capture, const text_list *secrets);
