/* Where the process's memory is, in the heap and outside it. */
#pragma once

#include "model/capture.h"

struct process;
struct scan_ctx;

/*
 * Fills in capture->memory, once a scan has filled in the heap and its regions. It cannot fail:
 * what cannot be read is unknown. It keeps what a trace has found of the buffers.
 */
void memory_take(struct scan_ctx *scan, const struct process *process, struct capture *capture);
