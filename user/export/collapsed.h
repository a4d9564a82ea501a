/* The parts of the collapsed format. */
#pragma once

#include "export/format.h"

/* A frame, and the ";" or the space that follows it. */
void collapsed_write_frame(const char *name, bool ends_a_line, FILE *out);

extern const struct recording_writer collapsed_recording_writer;
