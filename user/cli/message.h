#pragma once

#include "base/base.h"

/* One line on standard error, after "lull: ". The arguments may hold text from the target. */
void message(const char *format, ...) printf_like(1);
