/* Where the process's memory is, in the heap and outside it. */
#pragma once

#include "model/capture.h"

struct scan_ctx;

/*
 * Fills in capture->memory, once a scan has filled in the heap and its regions. It cannot fail:
 * what cannot be read is unknown.
 */
void memory_take(struct scan_ctx *scan, struct capture *capture);
