/* Follows the flow of a method's bytecodes, to tell which of its local variables hold references.
 */
#pragma once

#include "base/alloc.h"

/* One bit for each. */
#define TYPED_LOCALS 64

/* As a method's table has it. It covers the bytecodes from `start` up to `end`. */
struct exception_handler {
	uint16_t start, end, target, catches; /* the last is 0 for every exception */
};

struct bytecodes {
	const uint8_t *bytes; /* as the interpreter has rewritten them */
	uint32_t len;
	const struct exception_handler *handlers;
	uint32_t handler_count;
	const char *signature;
	bool is_static;
};

/*
 * Gives the locals that hold a reference on every way to `bci`. The JVM's collectors go by the same
 * rule, and leave old addresses in the other locals. False if it cannot be told, as for a method
 * with a breakpoint or a subroutine.
 */
bool bytecodes_reference_locals(const struct bytecodes *code, uint32_t bci, uint64_t *locals);
