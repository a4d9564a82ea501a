#pragma once

#include "hotspot/vm.h"

/* The JavaThread that made the JVM abort under -XX:+CrashOnOutOfMemoryError; or 0. */
vaddr_t out_of_memory_thread(const struct vm *vm);
