/* Which of the followed objects are still alive at the end, and which fields keep them. */
#pragma once

#include "alloc/sampler.h"
#include "capture/take.h"

/*
 * Adds them to the sampler's profile. With `graph` it first takes that capture, which then decides
 * what is alive; if the graph cannot be had, the capture is marked incomplete. `scale` is the one
 * for profile_finish().
 */
int survivors_take(struct sampler *sampler, const struct capture_options *graph, double scale,
		   struct capture *capture, struct error *err) must_check;
