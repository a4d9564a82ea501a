/* The model's JSON form, which docs/formats.md defines. A failed write shows in ferror(). */
#pragma once

#include <stdio.h>

#include "model/capture.h"
#include "model/recording.h"

#define CAPTURE_FORMAT_VERSION 1
#define EVENTS_FORMAT_VERSION 1

/* Needs no memory in proportion to the capture. */
void capture_write_json(const struct capture *capture, FILE *out);

/* One line each. A recording that was cut short gets no summary. */
void recording_header_write_json(const struct recording_header *header, FILE *out);
void event_write_json(const struct event *event, FILE *out);
void recording_summary_write_json(const struct recording_summary *summary, FILE *out);
