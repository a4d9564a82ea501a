/* Reading back what lull and jcmd have saved. What comes out keeps the model's promises. */
#pragma once

#include "model/capture.h"
#include "model/input.h"
#include "model/recording.h"

/* Trees are walked by recursion. */
#define LOAD_MAX_PATH_DEPTH 256
/* Of bytes and of objects: no sum overflows, and each is exact in a double. */
#define LOAD_MAX_TOTAL (1ULL << 53)
/* Of generations, ages, lock states and kinds of region. */
#define LOAD_MAX_KINDS 64
#define LOAD_MAX_OWNERS 10000

/* For a capture or a histogram. Fills a zeroed capture, which is to be freed also on failure. */
int load_capture(struct input *input, struct capture *capture, struct error *err) must_check;
int load_histogram(struct input *input, struct capture *capture, struct error *err) must_check;

/* The first line of a recording. The caller frees its jvm and its clock, also on failure. */
int load_recording_header(struct input *input, struct recording_header *header,
			  struct error *err) must_check;

/*
 * Hands over the events that follow, skipping kinds that a later lull has added. If the recording
 * was cut short, the summary has the time of its last event, and events_lost is UNKNOWN.
 */
int load_recording_events(struct input *input, const struct recording_header *header,
			  void (*handle)(void *context, const struct event *event), void *context,
			  struct recording_summary *summary, struct error *err) must_check;
