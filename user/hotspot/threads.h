/* The JVM's Java threads. */
#pragma once

#include "base/range.h"
#include "hotspot/vm.h"

/* Lists every JavaThread. -E_CHANGED if threads started or ended meanwhile. */
int threads_list(const struct vm *vm, address_list *threads) must_check;

/* The same, but it reads the list again many times before it gives up. */
int threads_list_patiently(const struct vm *vm, address_list *threads) must_check;
