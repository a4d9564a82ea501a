#pragma once

#include "export/format.h"

void html_write_diff(const struct report *report, const struct diff *diff, FILE *out);
