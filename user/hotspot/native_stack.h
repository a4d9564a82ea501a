/* Which functions of libjvm.so a thread that stands still is in. HotSpot keeps its frame pointers.
 */
#pragma once

#include "base/range.h"
#include "hotspot/vm.h"

/* Adds the address of each, innermost first, that was called directly. None except on x86-64. */
void native_stack_functions(const struct vm *vm, vaddr_t sp, address_list *functions);
