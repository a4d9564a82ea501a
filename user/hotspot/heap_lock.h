#pragma once

#include "hotspot/vm.h"

/* The address of the Heap_lock, or 0. One of its first two words is its owner. */
vaddr_t heap_lock_find(const struct vm *vm);
