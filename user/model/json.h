/* The model's JSON form, which docs/formats.md defines. A failed write shows in ferror(). */
#pragma once

#include <stdio.h>

#include "model/capture.h"
#include "model/trace.h"

#define CAPTURE_FORMAT_VERSION 1
#define EVENTS_FORMAT_VERSION 1

/* Needs no memory in proportion to the capture. */
void capture_write_json(const struct capture *capture, FILE *out);

/* One line each. A trace that was cut short gets no summary. */
void trace_header_write_json(const struct trace_header *header, FILE *out);
void event_write_json(const struct event *event, FILE *out);
void trace_summary_write_json(const struct trace_summary *summary, FILE *out);
