#pragma once

#include "model/jvm_info.h"

/* One line on standard error, with the time and, unless it is NULL, the JVM. */
void watch_log(const struct jvm_info *jvm, const char *format, ...) printf_like(2);
