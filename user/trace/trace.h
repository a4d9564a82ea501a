/* The objects that can be reached from the roots, each with one path to it. */
#pragma once

#include "base/meter.h"
#include "heap/scan.h"
#include "model/capture.h"

/* As census_take(). It uses one thread, so that its paths do not depend on timing. */
int trace_take(struct scan_ctx *scan, progress_handler *progress, struct capture *capture,
	       struct error *err) must_check;
