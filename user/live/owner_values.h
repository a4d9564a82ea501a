/* The values that tell an owner's largest instances and entries apart. They are read from the JVM
 * after the analysis. */
#pragma once

#include "heap/scan.h"
#include "live/locate.h"
#include "model/capture.h"
#include "owners/sites.h"

/* Gives the capture's first owners their examples. It moves the heap on to later listings. */
int owner_values_read(const struct locator *locator, struct scan_ctx *scan,
		      const struct sites *sites, struct capture *capture, text_list *secrets,
		      struct error *err) must_check;

/* Masks the secrets wherever the capture has them. */
void capture_scrub(struct capture *capture, const text_list *secrets);
