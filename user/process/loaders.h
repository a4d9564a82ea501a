/* Class loaders, grouped by their class. */
#pragma once

#include "heap/limits.h"
#include "model/capture.h"

struct gc;

/* Fills in capture->loaders once a scan has filled in the classes, or notes why it could not. */
void loaders_take(struct gc *gc, const struct scan_limits *limits, struct capture *capture);
