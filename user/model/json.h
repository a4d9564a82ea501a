/* The model's JSON form, which docs/formats.md defines. A failed write shows in ferror(). */
#pragma once

#include <stdio.h>

#include "model/capture.h"
#include "model/focus.h"
#include "model/trace.h"

#define CAPTURE_FORMAT_VERSION 1
#define EVENTS_FORMAT_VERSION 1

/* Needs no memory in proportion to the capture. `focus` is the one that was applied to it. */
void capture_write_json(const struct capture *capture, const struct focus *focus, FILE *out);

/* One line each. */
void trace_header_write_json(const struct trace_header *header, FILE *out);
void event_write_json(const struct event *event, FILE *out);
void trace_summary_write_json(const struct trace_summary *summary, FILE *out);
