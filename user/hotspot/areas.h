/* Which of the process's addresses the JVM has set aside for what. */
#pragma once

#include "base/alloc.h"
#include "hotspot/vm.h"

enum area_kind {
	AREA_HEAP,
	AREA_METADATA,
	AREA_CLASS_SPACE,
	AREA_CODE,
	AREA_STACK,
	AREA_GC_TABLE,
	NR_AREA_KINDS
};

/* Reserved, and only in part committed. */
struct area {
	vaddr_t start, end;
	enum area_kind kind;
	vaddr_t thread; /* of a stack */
};

typedef VEC(struct area) area_list;

/* Each adds to the list. A heap that is mapped from a file may have no area. */
int areas_of_heap(const struct vm *vm, area_list *areas) must_check;

/* *used is as the memory pools give it, or UNKNOWN. */
int areas_of_code(const struct vm *vm, area_list *areas, uint64_t *used) must_check;

/* Of Java threads, the compilers' among them. -E_CHANGED as threads_list(). */
int areas_of_stacks(const struct vm *vm, area_list *areas) must_check;
