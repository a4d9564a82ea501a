/* The JVM's Java threads. */
#pragma once

#include "base/alloc.h"
#include "hotspot/vm.h"

typedef VEC(vaddr_t) address_list;

/* Lists every JavaThread. -EAGAIN if threads started or ended meanwhile. */
int threads_list(const struct vm *vm, address_list *threads) must_check;
