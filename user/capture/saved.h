/* Makes a capture of any file that has one in it: a capture, a histogram, a heap dump or a core. */
#pragma once

#include "capture/take.h"
#include "model/input.h"

/*
 * Of an input that has just been opened. The options are for a dump or a core, which is read as
 * with `live`; `jdk` is as for core_open(). The capture is as for capture_take().
 */
int capture_of_input(struct input *input, const struct capture_options *options, const char *jdk,
		     struct capture *capture, struct error *err) must_check;

/* For an input that is a core. On failure too, the JVM is for jvm_close(). */
int jvm_open_core(struct input *input, const struct capture_options *options, const char *jdk,
		  struct jvm *jvm, struct error *err) must_check;
