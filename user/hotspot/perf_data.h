/* The counters that jstat shows, read from the JVM's memory and not from its hsperfdata file. */
#pragma once

#include "hotspot/vm.h"

/* The address of a counter's value, which never moves; 0 if it has none, as with -UsePerfData. */
vaddr_t perf_data_find(const struct vm *vm, const char *name);
