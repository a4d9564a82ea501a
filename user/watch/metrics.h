#pragma once

#include "watch/watch.h"

/* In Prometheus's text format. docs/watch.md lists them. */
void metrics_write(const struct watch *watch, FILE *out);
