/* What the JVM remembers of the classes that it has unloaded. */
#pragma once

#include "hotspot/vm.h"

/* Whether the first `count` of them, which may be UNKNOWN, are known to have had no instances. */
bool unloading_left_no_objects(const struct vm *vm, uint64_t count);
