#pragma once

#include "export/format.h"

extern const struct recording_writer html_recording_writer;
