/* Cuts a trace's tree of paths down to one that people can read. No byte is lost. */
#pragma once

#include "model/capture.h"
#include "trace/paths.h"

/* Fills in the capture's classes and paths from the sites' best totals. */
void paths_to_capture(struct paths *paths, struct capture *capture);
